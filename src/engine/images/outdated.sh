# shellcheck shell=sh
# Runs in a throw-away container after "apt-get update", and prints what a new build would change.
set -e

simulated=$(apt-get --simulate --no-install-recommends dist-upgrade)
printf '%s\n' "$simulated" | sed -n 's/^Inst /outdated /p'

# A recipe that asks for the latest version moves from clang-23 to clang-24, which to apt is no upgrade.
[ "$LATEST" = yes ] || exit 0
for package in $(apt-mark showmanual | grep -E -- '-[0-9]+$' | grep -v '^lib'); do
    stem=${package%-*}
    newest=$(apt-cache pkgnames "$stem-" | sed -n "s/^$stem-\([0-9]*\)\$/\1/p" | sort -n | tail -n 1)
    if [ "${newest:-0}" -gt "${package##*-}" ]; then echo "outdated $package"; fi
done

#!/bin/sh
# Usage: list.sh FILE
# Writes the global names of an object or a library to `listing`, or the start of any other file to `script`.
set -e
case $(head -c 4 "$1") in
'!<ar' | '!<th') kind=archive options='--section-groups --syms' ;;
?ELF)
    header=$(readelf --file-header "$1")
    case $header in
    *' DYN ('*) kind=shared options='--dynamic --dyn-syms' ;;
    *' REL ('*) kind=object options='--section-groups --syms' ;;
    *) echo 'it is neither an object nor a library' >&2 && exit 1 ;;
    esac
    ;;
*) head -c 65537 "$1" >script && exit ;;
esac

: >tables
# An archive without members is only its magic number, and some versions of readelf refuse it.
# shellcheck disable=SC2086 # These are two options.
[ "$(wc -c <"$1")" -le 8 ] || readelf --wide $options "$1" >tables

awk -v kind="$kind" '
    function between(opening, closing, text) {
        text = substr($0, index($0, opening) + 1)
        sub(closing "$", "", text)
        return text
    }
    BEGIN { print kind }
    /^File: / { print "member", between(index($0, "(") ? "(" : "[", "[])]"); split("", in_comdat) }
    /\(SONAME\)/ { print "soname", between("[", "[]]") }
    /\(NEEDED\)/ { print "library", between("[", "[]]") }
    /group section/ { is_comdat = ($1 == "COMDAT") }
    /^ +\[ *[0-9]+\] / { if (is_comdat) in_comdat[between("[", "[]].*") + 0] = 1 }
    /^ *[0-9]+: / {
        gsub(/<[^>]*>: [0-9]+/, "OTHER")
        sub(/ \[[^]]*\]/, "")
        binding = $5; section = $7; name = $8
        if (binding == "LOCAL" || name == "") next
        if (section == "UND") { if (binding != "WEAK") print "U", name; next }
        if ($6 == "HIDDEN" || $6 == "INTERNAL") { if (kind == "shared") next; print "hidden", name }
        # A version has a symbol of its own name, and readelf does not say the name twice.
        if (kind == "shared" && section == "ABS" && $4 == "OBJECT" && $2 ~ /^0+$/ && name !~ /@/) name = name "@@" name
        if (section ~ /COM$/) print "C", name
        else if (section in in_comdat) print "G", name
        else if (binding == "WEAK") print "W", name
        else print "D", name
    }' tables >listing

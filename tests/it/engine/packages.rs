//! Extra packages and refreshes, against a Debian repository of the test's own.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use super::{
    rig::{Images, assert_outcome, farm, gcc_image, program, run, set_matrix},
    transports::shell,
};
use crate::support::{Ended, Scratch, need_docker, need_program};

/// Serves the farm's `mirror` folder on loopback, and gives the line that names it to apt.
fn mirror(farm: &Scratch) -> String {
    let (listener, folder) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        farm.path("mirror"),
    );
    let source = format!(
        "deb [trusted=yes] http://{} ./\n",
        listener.local_addr().unwrap()
    );
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let name = head
                .first()
                .and_then(|line| line.split(' ').nth(1)?.rsplit('/').next())
                .unwrap_or("");
            let (status, body) = fs::read(folder.join(name))
                .map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), &body].concat()).ok();
        }
    });
    source
}

/// Adds a package whose header defines `ANSWER` as its version.
fn publish(farm: &Scratch, name: &str, version: u32) {
    let control = format!(
        "Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: nobody\nDescription: a header\n"
    );
    farm.write("package/DEBIAN/control", control).write(
        "package/usr/include/answer.h",
        format!("#define ANSWER {version}\n"),
    );
    let script = format!(
        "mkdir -p mirror; chmod -R go=rX package; cd mirror; deb={name}_{version}.deb; dpkg-deb -Zgzip --build ../package $deb
         {{ cat ../package/DEBIAN/control; echo Filename: ./$deb; echo Size: $(wc -c <$deb)
            echo SHA256: $(sha256sum <$deb | cut -c-64); echo; }} >>Packages"
    );
    Ended::of(&mut shell(farm, &script)).exits(0);
}

#[test]
fn extra_packages_are_installed_and_an_update_changes_the_image_only_for_newer_ones() {
    if !need_docker() || !need_program("dpkg-deb") {
        return;
    }
    let (farm, images) = (farm(""), Images::new());
    set_matrix(
        &farm,
        "toolchains = ['own']\n[toolchain.own]\ncontainer = 'own'\nfloating = true\npackages = ['answer']",
    );
    farm.write("own/apt/mirror.list", mirror(&farm));
    farm.write(
        "own/apt/apt.conf.d/only-mirror",
        "Dir::Etc::SourceList \"mirror.list\";\nDir::Etc::SourceParts \"none\";\nAcquire::Retries \"0\";\n",
    );
    farm.write(
        "own/Dockerfile",
        images.dockerfile(&gcc_image(), "COPY apt /etc/apt"),
    );
    publish(&farm, "answer", 1);
    let answers = |version: u32| {
        program(
            &farm,
            "asks",
            &format!("#include <answer.h>\nreturn ANSWER != {version};"),
        );
        let ran = run(&farm, &[]).exits(0).json();
        assert_outcome(&ran, "asks", "ok", "");
        assert_eq!(
            ran["toolchains"]["own"]["packages"]["answer"],
            version.to_string()
        );
        ran["toolchains"]["own"]["image"].clone()
    };
    let update = || farm.run(&["toolchains", "update", "own", "--json"]);
    let first = answers(1);

    let quiet = update().exits(0);
    assert!(
        quiet.json()["toolchains"][0]["image"] == first
            && quiet.json()["toolchains"][0]["state"] == "unchanged",
        "{quiet:?}"
    );

    publish(&farm, "answer", 2);
    let second = update().exits(0).json()["toolchains"][0]["image"].clone();
    assert!(second != first && images.ids().iter().any(|id| first == **id));

    fs::remove_file(farm.path("mirror/Packages")).unwrap();
    update().exits(3).says("404 Not Found");
    assert_eq!(answers(2), second);
}

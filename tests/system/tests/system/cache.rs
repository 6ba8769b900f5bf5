//! The disk cache saves work when it is sound, and does no harm when it is not.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;

use crate::server::Server;
use crate::support::{Sandbox, compiled};

/// Runs a kernel in a new process, and tells whether that needed a compiler.
fn compiles(sandbox: &Sandbox, seed: u32) -> bool {
    let mut server = Server::start(sandbox);
    server.run(seed);
    !server.compilers().is_empty()
}

fn warm() -> Sandbox {
    let sandbox = Sandbox::new();
    assert!(compiles(&sandbox, 1));
    sandbox
}

fn on_bad_disk<'a>(sandbox: &'a Sandbox, fault: &str) -> Server<'a> {
    // `LD_PRELOAD` cannot name a path with a space.
    fs::copy(compiled("cc", "tests/system/hosts/disk.c", &["-shared", "-fPIC"]), sandbox.path("disk.so")).unwrap();
    Server::start_with(sandbox, |command| command.env("LD_PRELOAD", "./disk.so").env("DISK_FAULT", fault))
}

#[test]
fn a_hit_starts_no_compiler_and_needs_no_executable_folder() {
    let sandbox = warm();
    let mut server = Server::start(&sandbox);
    server.run(1);
    assert_eq!(server.compilers(), []);
    assert!(!server.mapped_files().contains(sandbox.path("cache").to_str().unwrap()));
}

#[test]
fn damaged_entries_are_rebuilt() {
    let sandbox = warm();
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(bytes.len() / 2), |bytes| *bytes.last_mut().unwrap() ^= 1];
    for damage in damages {
        for path in sandbox.cache_files() {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert!(compiles(&sandbox, 1));
        assert!(!compiles(&sandbox, 1));
    }
}

#[test]
fn an_entry_under_another_name_is_not_used() {
    let sandbox = warm();
    assert!(compiles(&sandbox, 2));
    let paths = sandbox.cache_files();
    let contents: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    for shift in 1..paths.len() {
        for (path, content) in paths.iter().zip(contents.iter().cycle().skip(shift)) {
            fs::write(path, content).unwrap();
        }
        assert!(compiles(&sandbox, 1));
    }
}

#[test]
fn a_full_or_read_only_disk_still_serves_and_gains_nothing() {
    let sandbox = warm();
    let before = sandbox.cache_files();
    for fault in ["full", "read-only"] {
        let mut server = on_bad_disk(&sandbox, fault);
        server.run(1);
        assert_eq!(server.compilers(), []);
        server.run(2);
        assert_eq!(sandbox.cache_files(), before);
    }
}

#[test]
fn a_process_killed_while_it_writes_leaves_no_entry() {
    let sandbox = Sandbox::new();
    let mut server = on_bad_disk(&sandbox, "killed");
    assert_eq!(server.try_run(1), "");
    assert_eq!(server.end().signal(), Some(libc::SIGKILL));
    assert!(sandbox.cache_files().iter().all(|path| path.extension().unwrap() == "draft"));
    assert!(compiles(&sandbox, 1));
    assert!(!compiles(&sandbox, 1));
}

#[test]
fn the_folder_may_vanish_or_be_a_file() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    server.run(1);
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    server.run(1);
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    fs::write(sandbox.path("cache"), "mine").unwrap();
    server.run(1);
    assert_eq!(fs::read(sandbox.path("cache")).unwrap(), b"mine");
}

#[test]
fn it_is_private() {
    let sandbox = warm();
    for path in sandbox.cache_files().into_iter().chain([sandbox.path("cache")]) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn what_others_can_write_is_not_trusted() {
    let sandbox = warm();
    for path in sandbox.cache_files() {
        fs::set_permissions(path, Permissions::from_mode(0o660)).unwrap();
    }
    assert!(compiles(&sandbox, 1));
    let before = sandbox.cache_files();
    fs::set_permissions(sandbox.path("cache"), Permissions::from_mode(0o777)).unwrap();
    assert!(compiles(&sandbox, 1) && compiles(&sandbox, 2));
    assert_eq!(sandbox.cache_files(), before);
}

#[test]
fn it_keeps_to_its_limit_and_to_its_own_files() {
    let sandbox = warm();
    fs::write(sandbox.path("cache/notes.entry"), "mine").unwrap();
    let mut server = Server::start_with(&sandbox, |command| command.env("FERROCL_CACHE_MIB", "1"));
    for round in 0..40 {
        let text = "x".repeat(100_000);
        assert_eq!(server.build(&format!("constant char text[] = \"{text}{round}\";\n{READER}")), "ok");
    }
    let bytes: u64 = sandbox.cache_files().iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!((200_000..=1 << 20).contains(&bytes), "the cache holds {bytes} bytes");
    assert!(sandbox.path("cache/notes.entry").exists());
}

const READER: &str = "kernel void read(global int *at) { *at = text[*at]; }";

#[test]
fn it_can_be_turned_off() {
    let sandbox = Sandbox::new();
    Server::start_with(&sandbox, |command| command.env("FERROCL_CACHE_MIB", "0")).run(1);
    assert!(!sandbox.path("cache").exists());
}

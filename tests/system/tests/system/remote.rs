//! Remote devices, through scripts that stand for `ssh` and through a relay that stands for a bad network.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use ferrocl_testkit::{stage, vulkan};

use crate::support::{Sandbox, assert_contains, compiled, host, output_of};

/// Serves the back ends in `SERVED`, or behaves as the host's name says.
const HOSTS: &str = r#"
case $1 in
    down) echo "ssh: connect to host down port 22: No route to host" >&2; exit 255;;
    slow) read -r _; read -r _; read -r _;;
    newer) printf 'ferrocl-server 999 7.0.0\n'; exit;;
    babbling) while :; do echo 0123456789012345678901234567890123456789; done;;
    garbled) printf 'ferrocl-server 1 0\n\377\377\377\377\377\377\377\377'; exit;;
    chatty) printf 'Welcome!\nYou have no mail';;
    one) echo $$ > server.pid;;
esac
FERROCL_BACKENDS=${SERVED:-cpu} exec "$SERVER" "$3""#;

fn script(sandbox: &Sandbox, name: &str, text: &str) -> PathBuf {
    // A file that this process has open for writing cannot be run, and other threads' children inherit it for a moment.
    fs::write(sandbox.path("text"), format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(sandbox.path("text"), fs::Permissions::from_mode(0o755)).unwrap();
    output_of(Command::new("cp").arg(sandbox.path("text")).arg(sandbox.path(name)));
    sandbox.path(name)
}

/// They put the devices of `hosts` before this machine's CPU.
pub fn settings(sandbox: &Sandbox, hosts: &str) -> [(&'static str, String); 5] {
    let relay = || compiled("cc", "tests/system/hosts/relay.c", &[]);
    let program = if hosts.contains('=') { relay() } else { script(sandbox, "reach", HOSTS) };
    [
        ("FERROCL_REMOTE", hosts.into()),
        ("FERROCL_REMOTE_COMMAND", program.display().to_string()),
        ("FERROCL_REMOTE_SECONDS", "100".into()),
        ("FERROCL_BACKENDS", "remote,cpu".into()),
        ("SERVER", stage().join("bin/ferrocl").display().to_string()),
    ]
}

fn scene(sandbox: &Sandbox, program: &str, name: &str, hosts: &str) -> Command {
    let mut command = sandbox.command(host(program));
    command.arg(name).envs(settings(sandbox, hosts));
    command
}

/// The standard output and error of a command that must succeed.
fn streams_of(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap();
    let streams = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?} ended with {}\n{:.4000}", output.status, streams.concat());
    streams
}

fn play(program: &str, name: &str, hosts: &str, more: &[(&str, String)]) {
    let sandbox = Sandbox::new();
    assert_eq!(streams_of(scene(&sandbox, program, name, hosts).envs(more.iter().cloned())), ["", ""]);
}

fn on_vulkan() -> Vec<(&'static str, String)> {
    let own = vulkan::settings(vulkan::STAGED).into_iter().filter(|(name, _)| *name != "FERROCL_BACKENDS");
    own.chain([("SERVED", "vulkan".into())]).collect()
}

macro_rules! scenes {
    ($group:ident, $hosts:literal, $more:expr; $($program:ident: $($scene:ident),*;)*) => {
        mod $group {
            use super::*;

            $($(#[test]
            fn $scene() {
                play(stringify!($program), stringify!($scene), $hosts, &$more);
            })*)*
        }
    };
}

scenes!(cpu, "one", [];
    remote: only_a_blocking_call_waits, a_write_sends_what_an_earlier_read_brings, large_transfers_arrive_whole,
        a_kernel_may_wait_for_another_queue, a_trap_fails_only_its_own_command, a_killed_server_fails_its_events,
        a_child_leaves_the_link_alone;
    memory: rectangles, sub_buffers_and_maps, host_pointers, image_transfers, images_from_buffers,
        enqueued_blocks_share_the_variables;
    scheduling: failures_spread, callbacks, profiling, long_chains_across_queues, threads_share_queues, sub_devices;
    extensions: command_buffers, buffer_addresses, suggested_sizes;
);
scenes!(gpu, "one", on_vulkan();
    remote: large_transfers_arrive_whole, a_trap_fails_only_its_own_command;
    memory: images_from_buffers;
    scheduling: profiling, threads_share_queues;
);
scenes!(two_hosts, "one,other", []; remote: a_buffer_moves_only_when_it_is_needed;);
scenes!(slow_link, "delay=10", []; remote: large_transfers_hold_up_no_other_queue;);
scenes!(impatient, "one", [("FERROCL_REMOTE_SECONDS", "1".into())];
    remote: a_silent_server_fails_its_events, a_long_kernel_is_no_silence;
);

#[test]
fn kernels_print_on_the_client_and_in_order() {
    let lines: String = (0..9000).map(|number| format!("line {number:06}\n")).collect();
    for more in [Vec::new(), on_vulkan()] {
        let sandbox = Sandbox::new();
        let printed = output_of(scene(&sandbox, "remote", "kernels_print_here", "one").envs(more));
        assert!(printed == format!("before\n{lines}after\n"), "{printed:.300}");
    }
}

#[test]
fn the_server_ends_with_its_link() {
    let sandbox = Sandbox::new();
    output_of(Command::new("mkfifo").arg(sandbox.path("life")));
    let mut command = scene(&sandbox, "remote", "leave_a_kernel_running", "one");
    command.env("FERROCL_REMOTE_COMMAND", script(&sandbox, "holding", r#"exec "$SERVER" serve 9>life"#));
    let mut client = command.spawn().unwrap();
    // This returns when the server, which holds the other end, has gone.
    fs::File::open(sandbox.path("life")).unwrap().read_to_end(&mut Vec::new()).unwrap();
    assert!(client.wait().unwrap().success());
}

/// `FERROCL_TEST_SAMPLES` sets the number of cuts.
#[test]
fn a_link_that_is_cut_anywhere_gives_no_hang_and_no_wrong_data() {
    let (sandbox, mut reached) = (Sandbox::new(), BTreeSet::new());
    let cuts = std::env::var("FERROCL_TEST_SAMPLES").map_or(60, |count| count.parse().unwrap());
    for cut in 0..cuts {
        let random = u32::from_le_bytes(*blake3::hash(&u32::to_le_bytes(cut)).as_bytes().first_chunk().unwrap());
        // The greetings and the program come first, and then four times 320,000 bytes each way.
        let bytes = random % [100, 6000, 1_500_000, 1_500_000, 1_500_000][cut as usize % 5];
        let host = format!("{}={bytes}", ["requests", "replies"][cut as usize % 2]);
        let [rounds, errors] = streams_of(&mut scene(&sandbox, "remote", "work_until_the_link_breaks", &host));
        assert!(errors.lines().count() <= 1, "{errors}");
        reached.insert(rounds.trim().parse::<i32>().unwrap());
    }
    assert_eq!(Vec::from_iter(reached), [-1, 1, 2, 3, 4, 5], "each stage of the work is cut at least once");
}

#[test]
fn a_host_that_talks_much_is_still_heard_at_its_end() {
    let sandbox = Sandbox::new();
    let talker = r#"exec 3<&0; "$SERVER" serve <&3 & echo $! > server.pid
        until [ -e go ]; do sleep 0.01; done; yes | head -c 2000000 >&2; : > full
        wait; echo goodbye >&2"#;
    let mut command = scene(&sandbox, "remote", "hear_the_last_words", "one");
    command
        .env("FERROCL_REMOTE_COMMAND", script(&sandbox, "talker", talker))
        .env("PATH", std::env::var_os("PATH").unwrap());
    assert_eq!(output_of(&mut command), "the device is lost: one: the link has closed: goodbye\n");
}

const BAD_HOSTS: &str = "down,slow,newer, chatty ,babbling,garbled,-oProxyCommand=x,a;b,chatty";
const CAUSES: [(&str, &str); 7] = [
    ("down", "ssh: connect to host down port 22: No route to host"),
    ("slow", "it has not answered in 2 s (FERROCL_REMOTE_SECONDS)"),
    ("newer", "it has Ferrocl 7.0.0 with protocol version 999, and this is "),
    ("babbling", "it has sent much text and no greeting"),
    ("garbled", "it has sent a message that is too long"),
    ("-oProxyCommand=x", "a host's name cannot start with `-`"),
    ("a;b", "a host's name cannot hold ';'"),
];

fn with_bad_hosts(sandbox: &Sandbox, program: PathBuf, argument: &str) -> Command {
    let mut command = sandbox.command(program);
    command.arg(argument).envs(settings(sandbox, "one"));
    command.env("FERROCL_REMOTE", BAD_HOSTS).env("FERROCL_REMOTE_SECONDS", "2");
    command
}

#[test]
fn each_bad_host_gives_one_line_and_the_others_go_on() {
    let sandbox = Sandbox::new();
    let [devices, errors] = streams_of(&mut with_bad_hosts(&sandbox, host("remote"), "list_devices"));
    assert_eq!(devices, "(on chatty)\nlocal\n");
    assert_eq!(errors.lines().count(), CAUSES.len(), "{errors}");
    for (line, (host, cause)) in errors.lines().zip(CAUSES) {
        assert!(line.starts_with(&format!("ferrocl: no devices from {host}: {cause}")), "{line}");
    }
    let mut command = scene(&sandbox, "remote", "list_devices", "one");
    let [devices, errors] = streams_of(command.env("FERROCL_REMOTE_COMMAND", "absent"));
    assert_eq!(devices, "local\n");
    assert_contains(&errors, "ferrocl: no devices from one: cannot run absent: No such file");
}

#[test]
fn the_tools_show_each_host() {
    let sandbox = Sandbox::new();
    let [table, errors] = streams_of(&mut with_bad_hosts(&sandbox, stage().join("bin/ferrocl"), "devices"));
    let table = table.split_whitespace().collect::<Vec<_>>().join(" ");
    let report = with_bad_hosts(&sandbox, stage().join("bin/ferrocl"), "doctor").output().unwrap();
    assert!(errors.is_empty() && report.status.code() == Some(1), "{errors}");
    let report = String::from_utf8(report.stdout).unwrap();
    assert_contains(&table, "(on chatty) CPU");
    assert_contains(&table, "chatty offers 1 device");
    assert_contains(&report, "ok       chatty: offers 1 device");
    for (host, cause) in CAUSES {
        assert_contains(&table, &format!("{host} cannot be used: {cause}"));
        assert_contains(&report, &format!("problem  {host}: cannot be used: {cause}"));
    }
}

#[test]
fn ssh_gets_the_name_after_its_options_and_has_no_terminal() {
    let sandbox = Sandbox::new();
    let spy = r#"read -r id _ _ _ _ session _ < /proc/$$/stat
        echo "$* $SSH_ASKPASS_REQUIRE $((id == session)) $FERROCL_REMOTE" > called; exec "$SERVER" serve"#;
    script(&sandbox, "ssh", spy);
    let mut command = scene(&sandbox, "remote", "list_devices", "me@lab");
    let devices = output_of(command.env_remove("FERROCL_REMOTE_COMMAND").env("PATH", sandbox.path("")));
    assert!(devices.starts_with("(on me@lab)\n"), "{devices}");
    let expected = "-T -o BatchMode=yes -o ClearAllForwardings=yes -- me@lab ferrocl serve never 1 \n";
    assert_eq!(fs::read_to_string(sandbox.path("called")).unwrap(), expected);
}

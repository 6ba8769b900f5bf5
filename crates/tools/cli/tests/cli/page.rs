//! The profile's page, in a browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::profile::{HOSTILE, replay};
use crate::support::{Folder, HABITS, LAUNCHER, call, inputs, run};

/// Opens the folder's `page` with a script of the inputs after it, and gives what that script saw.
fn drive(folder: &Folder, script: &str) -> Value {
    let script = std::fs::read_to_string(inputs().join(script)).unwrap();
    let report = "document.body.append(Object.assign(document.createElement('pre'), {id: 'seen', textContent: JSON.stringify(seen)}))";
    let page = folder.write("driven.html", format!("{}<script>{{ {script}; {report} }}</script>", folder.read("page")));
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--window-size=1200,900"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    // SAFETY: `geteuid` has no preconditions.
    if unsafe { libc::geteuid() } == 0 {
        browser.arg("--no-sandbox");
    }
    let document =
        run(browser.args([&format!("--user-data-dir={}", folder.root()), "--dump-dom", &page])).succeeds().out;
    let seen = document.split_once("<pre id=\"seen\">").expect(&document).1.split_once("</pre>").unwrap().0;
    serde_json::from_str(&seen.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).unwrap()
}

#[test]
fn the_page_zooms_shows_details_and_sorts() {
    let folder = Folder::new();
    replay(&folder, &["--html", &folder.path("page")]);
    let mut seen = drive(&folder, "drive_page.js");
    assert!(seen["program"].take().as_str().unwrap().ends_with("/<img>"));
    let expected = json!({
        "program": null, "injected": 0, "is_drawn": true, "different_views": 5, "pointed_at": ["blur", HOSTILE],
        "by_name": [HOSTILE, "blur", "read buffer"], "by_name_again": ["read buffer", "blur", HOSTILE], "most_frequent": "blur",
    });
    assert_eq!(seen, expected);
}

#[test]
fn the_page_shows_the_hosts_work_the_hints_and_annotated_source() {
    let folder = Folder::new();
    let source = "// launch look 64 16 b256 b256 b256\nkernel void look(global int *to, global int *table, global int *index) {\n\
        \t// </script><img src=x>\n\tto[get_global_id(0)] = table[index[get_global_id(0)]];\n}\n";
    let both = r#""$0" "$1" "" && "$2" wasteful && "$2" allocating && sleep 0.2"#;
    let program = ["sh", "-c", both, &LAUNCHER, &folder.write("look.cl", source), &HABITS];
    call(&[&["profile", "--html", &folder.path("page"), "--"], &program[..]].concat()).succeeds();
    let expected = json!({
        "injected": 0,
        "sections": ["Commands", "Kernels", "Making code", "Host waits", "Queues", "Allocations", "Work sizes", "Failed calls"],
        "pointed_at": ["build", "kernel", "making code", "wait"],
        "memory": true,
        "hints": true,
        "source": [source.lines().nth(1), "    // </script><img src=x>", "    to[get_global_id(0)] = table[index[get_global_id(0)]];", "}"],
        "gather_at": "table[index[get_global_id(0)]];",
    });
    assert_eq!(drive(&folder, "read_page.js"), expected);
}

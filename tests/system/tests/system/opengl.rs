//! The scenes of `hosts/opengl.c`, on Mesa's software renderer.

use std::process::Command;

use crate::support::{Sandbox, compiled, output_of};

fn play(start: impl Fn(&Sandbox) -> Command, binding: &str, scenes: &[&str]) {
    let program = compiled("cc", "tests/system/hosts/opengl.c", &["-lOpenCL", "-lEGL", "-lGL", "-lX11"]);
    let sandbox = Sandbox::new();
    for scene in scenes {
        let settings = [("BINDING", binding), ("LIBGL_ALWAYS_SOFTWARE", "1"), ("MESA_SHADER_CACHE_DISABLE", "true")];
        output_of(start(&sandbox).arg(&program).arg(scene).envs(settings));
    }
}

const EVERYWHERE: [&str; 4] = ["buffers", "textures", "renderbuffers", "fences"];
const ON_THE_DESKTOP: [&str; 3] = ["formats", "texture_buffers", "mistakes"];

#[test]
fn egl_shares_with_no_display() {
    play(|sandbox| sandbox.tool("env"), "egl", &[&EVERYWHERE[..], &ON_THE_DESKTOP].concat());
}

#[test]
fn opengl_es_shares() {
    play(|sandbox| sandbox.tool("env"), "es", &EVERYWHERE);
}

fn with_display(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.tool("xvfb-run");
    command.args(["--auto-servernum", "env"]);
    command
}

#[test]
fn glx_shares() {
    play(with_display, "glx", &[&EVERYWHERE[..], &["mistakes", "display_closes_first"]].concat());
}

#[test]
fn robust_and_no_error_contexts_share() {
    for mode in ["MODE=robust", "MODE=no-error", "MODE=robust,no-error"] {
        for binding in ["egl", "es", "glx"] {
            let start = |sandbox: &Sandbox| {
                let mut command = if binding == "glx" { with_display(sandbox) } else { sandbox.tool("env") };
                command.arg(mode);
                command
            };
            play(start, binding, if binding == "glx" { &["buffers"] } else { &["buffers", "textures"] });
        }
    }
}

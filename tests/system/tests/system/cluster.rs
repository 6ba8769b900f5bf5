//! The MPI example, and a process that keeps to its own cores.

use crate::support::{Sandbox, assert_contains, compiled, host, output_of};

fn stencil(sandbox: &Sandbox, ranks: &str, binding: &str) -> String {
    let program = compiled("mpicc", "examples/mpi/stencil.c", &["-lOpenCL"]);
    let mut mpirun = sandbox.tool("mpirun");
    mpirun.env("HOME", sandbox.path("")).env("OMPI_MCA_plm", "isolated").env("OMPI_MCA_btl", "self,vader");
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "300", "--bind-to", binding, "-n", ranks]);
    output_of(mpirun.arg(program))
}

/// The example's checksum, by other code.
fn expected_checksum() -> u64 {
    const WIDTH: usize = 500;
    let mut heat: Vec<_> = (0..WIDTH * 301).map(|cell| (cell * 37 % 101) as f32).collect();
    for _ in 0..50 {
        let at = |cell: Option<usize>| cell.and_then(|cell| heat.get(cell)).copied().unwrap_or(0.0);
        let spread = |cell: usize| {
            let left = at((!cell.is_multiple_of(WIDTH)).then(|| cell - 1));
            let right = at(Some(cell + 1).filter(|next| !next.is_multiple_of(WIDTH)));
            (left + right + at(cell.checked_sub(WIDTH)) + at(Some(cell + WIDTH))) * 0.25
        };
        heat = (0..heat.len()).map(spread).collect();
    }
    (1..).zip(heat).fold(0, |sum, (place, value)| sum.wrapping_add((value * 16_777_216.0) as u64 * place))
}

#[test]
fn ranks_on_one_cold_cache_agree_with_a_single_rank() {
    let (sandbox, checksum) = (Sandbox::new(), format!("checksum: {:x}\n", expected_checksum()));
    assert_contains(&stencil(&sandbox, "3", "none"), &checksum);
    let bound = stencil(&sandbox, "1", "hwthread");
    assert_contains(&bound, &checksum);
    assert_contains(&bound, "compute units of rank 0: 1\n");
}

#[test]
fn openmp_binding_leaves_the_device_what_the_process_was_given() {
    let sandbox = Sandbox::new();
    let units = |launcher: &[&str], binding: &str| {
        let mut command = sandbox.tool("env");
        command.env("OMP_PROC_BIND", binding).args(launcher).args(["env", "LD_PRELOAD=libgomp.so.1"]);
        output_of(command.arg(host("process")).arg("print_units"))
    };
    assert_eq!(units(&[], "true"), units(&[], "false"));
    // SAFETY: the call has no preconditions.
    let one_core = unsafe { libc::sched_getcpu() }.to_string();
    assert_eq!(units(&["taskset", "-c", &one_core], "true"), "1\n");
}

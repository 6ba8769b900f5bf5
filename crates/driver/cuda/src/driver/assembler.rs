//! From PTX to machine code.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use ferrocl_abi::code::PTX_SOURCE_COMMENT;
use ferrocl_device::{Error, Result};

use super::Current;
use super::api::{self, fetch};

const CU_JIT_MAX_REGISTERS: u32 = 0;
const CU_JIT_INFO_LOG_BUFFER: u32 = 3;
const CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: u32 = 4;
const CU_JIT_ERROR_LOG_BUFFER: u32 = 5;
const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const CU_JIT_LOG_VERBOSE: u32 = 12;
const CU_JIT_INPUT_PTX: u32 = 1;
const LOG_BYTES: usize = 4096;

#[derive(Clone, Copy, Default)]
pub struct AssemblerOptions {
    /// The most registers for a thread.
    pub register_limit: Option<u32>,
    pub is_verbose: bool,
}

pub struct Assembled {
    pub image: Vec<u8>,
    /// The registers and memory that the kernel takes. Empty unless it was asked for.
    pub report: String,
}

pub fn assemble(_: &Current, ptx: &[u8], options: AssemblerOptions) -> Result<Assembled> {
    let text = [ptx, b"\0"].concat();
    let (mut errors, mut report) = ([0_u8; LOG_BYTES], [0_u8; LOG_BYTES]);
    let mut settings = vec![
        (CU_JIT_ERROR_LOG_BUFFER, errors.as_mut_ptr() as usize),
        (CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, LOG_BYTES - 1),
    ];
    settings.extend(options.register_limit.map(|limit| (CU_JIT_MAX_REGISTERS, limit as usize)));
    if options.is_verbose {
        settings.extend([
            (CU_JIT_INFO_LOG_BUFFER, report.as_mut_ptr() as usize),
            (CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, LOG_BYTES - 1),
            (CU_JIT_LOG_VERBOSE, 1),
        ]);
    }
    let (names, mut values): (Vec<_>, Vec<_>) = settings.into_iter().unzip();
    // SAFETY: the options, their values and the logs outlive the linker.
    let linker = fetch(|linker| unsafe {
        api::cuLinkCreate_v2(names.len() as u32, names.as_ptr(), values.as_mut_ptr(), linker)
    })?;
    let (mut image, mut bytes) = (null(), 0);
    // SAFETY: the text ends in a NUL, and the image is copied before the linker that owns it is destroyed.
    let result = unsafe {
        let result =
            api::cuLinkAddData_v2(linker, CU_JIT_INPUT_PTX, text.as_ptr(), text.len(), null(), 0, null(), null_mut())
                .check()
                .and_then(|()| api::cuLinkComplete(linker, &mut image, &mut bytes).check())
                .map(|()| std::slice::from_raw_parts(image, bytes).to_vec());
        api::cuLinkDestroy(linker).ignore();
        result
    };
    let [errors, report] =
        [errors, report].map(|log| CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned());
    match result {
        Ok(image) => Ok(Assembled { image, report: report.lines().flat_map(|line| [line, "\n"]).collect() }),
        Err(error) if errors.is_empty() => Err(error),
        Err(error) => Err(Error::OutOfResources(
            faults_by_source(&errors, &String::from_utf8_lossy(ptx)).unwrap_or_else(|| format!("{error}\n{errors}")),
        )),
    }
}

/// Names the statements of inline PTX that the log is about, if there are any. The log has lines such as
/// `ptxas application ptx input, line 30; error   : Unknown symbol 'x'`.
fn faults_by_source(log: &str, ptx: &str) -> Option<String> {
    let locate = |complaint: &str| {
        let (number, rest) = complaint.split_once(", line ")?.1.split_once("; ")?;
        let (severity, cause) = rest.split_once(": ")?;
        let earlier = ptx.lines().take(number.parse().ok()?);
        let source = earlier.filter_map(|line| line.trim_start().strip_prefix(PTX_SOURCE_COMMENT)).last()?;
        (severity.trim() != "warning").then(|| format!("{source}: in the inline PTX: {cause}"))
    };
    let mut faults = Vec::new();
    for fault in log.lines().filter_map(locate) {
        if !faults.contains(&fault) {
            faults.push(fault);
        }
    }
    (!faults.is_empty()).then(|| faults.join("\nerror: "))
}

#[test]
fn a_fault_gets_the_line_of_its_statement_once() {
    let ptx = "mov.u32 %r1, 0;\n\t// from a.cl:7\n\tfoo;\n\t// from b.h:9\n\tbar;\n\t// from a.cl:7\n\tfoo;\n";
    let complaint = |line, cause| format!("ptxas application ptx input, line {line}; error   : {cause}\n");
    let log = [complaint(3, "no 'foo'"), complaint(5, "no: bar"), complaint(7, "no 'foo'")].concat();
    assert_eq!(
        faults_by_source(&(log + "ptxas fatal   : Ptx assembly aborted due to errors"), ptx).unwrap(),
        "a.cl:7: in the inline PTX: no 'foo'\nerror: b.h:9: in the inline PTX: no: bar"
    );
    assert_eq!(faults_by_source(&complaint(1, "elsewhere"), ptx), None);
}

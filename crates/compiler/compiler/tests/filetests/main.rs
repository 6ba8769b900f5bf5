//! Runs the tests in `filetests`, whose README describes them.

mod directives;
mod process;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use directives::Directives;
use ferrocl_abi::code::{Code, Format, Remark};
use ferrocl_abi::message::{Compile, Generate, Link, Request, Response, Source};
use ferrocl_abi::program::{Program, ProgramKind, Variables};
use process::Compiler;

struct FileTest {
    path: PathBuf,
    text: String,
    directives: Directives,
}

impl FileTest {
    fn build(&self, compiler: &mut Compiler) -> Result<Program, String> {
        let (text, options) = (self.text.as_bytes().to_vec(), self.directives.options.as_deref());
        let request = if self.path.extension().is_some_and(|extension| extension == "ll") {
            let (kind, variables) = (ProgramKind::Object, Variables::default());
            let object = Program {
                kind,
                options: String::new(),
                ir: text,
                kernels: Vec::new(),
                variables,
                refusals: Vec::new(),
            };
            Request::Link(Link { inputs: vec![object], options: options.unwrap_or_default().into() })
        } else {
            Request::Compile(Compile {
                source: Source::Text { name: "test.cl".into(), text: text.into() },
                options: options.unwrap_or("-cl-std=CL3.0").into(),
                headers: Vec::new(),
                link: true,
                dialect: self.directives.target().dialect(),
                working_folder: self.path.parent().unwrap().into(),
            })
        };
        let Response::Built(built) = compiler.ask(&request)? else { panic!("a build was answered with code") };
        Ok(built.program)
    }

    /// Gives the passes that the compiler met.
    fn run(&self, skipped: Option<&str>) -> Result<Vec<String>, String> {
        let mut compiler = Compiler::start(skipped);
        let program = self.build(&mut compiler)?;
        let version = self.directives.version(program.kernels.iter().find(|it| it.name == "k").ok_or("no kernel `k`")?);
        let target = self.directives.target();
        let request = Generate { program, kernel: "k".into(), target, version, format: Format::Assembly };
        let code = compiler.ask(&Request::Generate(request)).map(|response| match response {
            Response::Generated(code) => code,
            _ => panic!("a request for code was answered with a program"),
        });
        // Without a pass, a later one may fail. That alone shows nothing about the checks.
        if skipped.is_none() {
            code.as_ref()?;
        }
        for section in &self.directives.sections {
            section.check(&output(&section.output, &compiler, &code)?)?;
        }
        Ok(compiler.dumps(".passes").concat().lines().map(String::from).collect())
    }

    fn judge(&self) -> Result<Vec<String>, String> {
        let met = self.run(None)?;
        for pass in &self.directives.passes {
            if !met.contains(pass) {
                return Err(format!("it does not reach `{pass}`"));
            }
            if self.run(Some(pass)).is_ok() {
                return Err(format!("it also passes without `{pass}`"));
            }
        }
        Ok(met)
    }
}

fn describe(Remark { line, column, text, hint, .. }: &Remark) -> String {
    format!("{line}:{column} {text}{}\n", hint.as_ref().map(|hint| format!(" | {hint}")).unwrap_or_default())
}

fn output(name: &str, compiler: &Compiler, code: &Result<Code, String>) -> Result<String, String> {
    Ok(match name.split_once(' ').unwrap_or((name, "")) {
        ("after", pass) => compiler.dumps(&format!(".{pass}.ll")).pop().ok_or(format!("`{pass}` was not reached"))?,
        ("text", analysis) => compiler.dumps(&format!(".{analysis}.txt")).concat(),
        ("asm", _) => String::from_utf8_lossy(&code.as_ref()?.bytes).into_owned(),
        ("remarks", _) => code.as_ref()?.remarks.iter().map(describe).collect(),
        ("optimizations", _) => code.as_ref()?.optimizations.iter().map(|it| format!("{}\n", it.name())).collect(),
        ("needs", _) => format!("{:#?}", code.as_ref()?.needs),
        ("headroom", _) => format!("{:?}", code.as_ref()?.headroom),
        _ => panic!("there is no output `{name}`"),
    })
}

fn all_tests(filter: &str) -> Vec<FileTest> {
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let folders = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests"));
    let mut paths: Vec<_> = folders.iter().filter(|path| path.is_dir()).flat_map(|folder| entries(folder)).collect();
    paths.retain(|path| path.to_string_lossy().contains(filter));
    paths.sort();
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        FileTest { directives: Directives::parse(&text), path, text }
    };
    paths.into_iter().map(read).collect()
}

#[test]
fn each_file_holds_and_fails_without_its_passes() {
    let filter = env::var("FERROCL_TEST_FILES").unwrap_or_default();
    let tests = all_tests(&filter);
    assert!(!tests.is_empty());
    let share = tests.len().div_ceil(thread::available_parallelism().unwrap().get());
    let results: Vec<_> = thread::scope(|scope| {
        let start = |own| scope.spawn(move || <[_]>::iter(own).map(FileTest::judge).collect::<Vec<_>>());
        let threads: Vec<_> = tests.chunks(share).map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let mut failed = Vec::new();
    for (test, result) in tests.iter().zip(&results) {
        if let Err(cause) = result {
            println!("---- {}: {cause}", test.path.display());
            failed.push(test.path.file_name().unwrap());
        }
    }
    assert!(failed.is_empty(), "failed: {failed:?}");

    let mut untested: BTreeSet<_> = results.into_iter().flatten().flatten().collect();
    untested.retain(|pass| !tests.iter().any(|test| test.directives.passes.contains(pass)));
    assert!(untested.is_empty() || !filter.is_empty(), "no file test names {untested:?}");
}

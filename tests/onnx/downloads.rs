//! Model cases, against a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tempfile::TempDir;

use crate::common::Run;
use crate::onnx::build::Files;
use crate::onnx::{assert_says, runner};

/// A case that names a URL, and a home folder.
struct Site {
    folder: TempDir,
    requests: Arc<AtomicUsize>,
}

impl Site {
    fn with_url(model_name: &str, url: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = serde_json::json!({"model_name": model_name, "url": url}).to_string();
        Files::default().file("real/test_net/data.json", settings).write(folder.path());
        Self { folder, requests: Arc::default() }
    }

    /// Gives the answers in turn, and then the last again, each after `delay`.
    fn serving(answers: Vec<Vec<u8>>, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self::with_url("net", &format!("http://{}/net.tar.gz", listener.local_addr().unwrap()));
        let requests = Arc::clone(&site.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let number = requests.fetch_add(1, Ordering::SeqCst);
                std::thread::sleep(delay);
                let _ = stream.write_all(&answers[number.min(answers.len() - 1)]);
            }
        });
        site
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    fn runner(&self) -> Command {
        let mut command = runner(&self.path("real"));
        command
            .env("HOME", self.folder.path())
            .env("no_proxy", "*")
            .env_remove("ONNX_HOME")
            .env_remove("ONNX_MODELS");
        command
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn net() -> Files {
    Files::default().neg("net", -2.0)
}

/// An entry named `*link` is a symbolic link to its content.
fn tar_gz(files: &Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (name, content) in &files.0 {
        let (mut header, is_link) = (tar::Header::new_old(), name.ends_with("link"));
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if is_link {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(content).unwrap();
        }
        let content = if is_link { &[][..] } else { content };
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn ok(body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

#[test]
fn onnxs_cache_folders_are_used_in_order() {
    let site = Site::with_url("net", "unreachable");
    let run =
        |variables: &[(&str, &str)]| site.runner().arg("--offline").envs(variables.iter().copied()).jsonl();
    assert_says(&run(&[]).expect(1), "test_net", "--offline forbids downloading");
    for (folder, variables) in [
        (".onnx/models", &[][..]),
        ("home/models", &[("ONNX_HOME", "~/home")]),
        ("models", &[("ONNX_HOME", "~/home"), ("ONNX_MODELS", "~/models")]),
    ] {
        run(variables).expect(1);
        net().write(&site.path(folder));
        run(variables).expect(0);
    }
}

#[test]
fn a_case_cannot_name_a_place_outside_the_cache() {
    for (model_name, words) in [("../net", "not the name of a folder"), ("net", "only http and https")] {
        let site = Site::with_url(model_name, "file:///net.tar.gz");
        assert_says(&site.runner().jsonl().expect(1), "test_net", words);
    }
}

#[test]
#[ignore = "needs curl"]
fn the_third_try_fills_the_cache_for_good() {
    let whole = ok(&tar_gz(&net()));
    let answers = vec![b"HTTP/1.1 503 Busy\r\n\r\n".into(), whole[..whole.len() - 40].into(), whole];
    let site = Site::serving(answers, Duration::ZERO);
    Files::default().file(".onnx/models/net/leftover", "").write(site.folder.path());
    for flags in [&["--gtest_list_tests"][..], &["--offline"]] {
        site.runner().args(flags).run();
        assert_eq!(site.requests(), 0);
    }
    for _ in 0..2 {
        site.runner().run().expect(0);
        assert_eq!(site.requests(), 3);
    }
    assert_eq!(names_in(&site.path(".onnx/models")), ["net", "net.old.0"]);
}

#[test]
#[ignore = "needs curl"]
fn a_bad_download_leaves_nothing_behind() {
    let whole = tar_gz(&net());
    for (answer, words) in [
        (b"HTTP/1.1 404 Gone\r\n\r\n".into(), "404"),
        (ok(b"<html>sign in</html>"), "the download is not a zip"),
        (ok(&whole[..whole.len() - 4]), "cut short"),
        (ok(&tar_gz(&net().without("net/model.onnx"))), "has no net/model.onnx"),
        (ok(&tar_gz(&net().file("net/../../escaped", "!"))), "leads out"),
    ] {
        let site = Site::serving(vec![answer], Duration::ZERO);
        let run = site.runner().jsonl().expect(1);
        assert_says(&run, "test_net", words);
        assert_eq!((run.column("outcome").concat().as_str(), site.requests()), ("invalid", 3));
        assert_eq!(names_in(&site.path(".onnx")), ["models"]);
        assert_eq!(names_in(&site.path(".onnx/models")), [""; 0]);
    }
}

#[test]
#[ignore = "needs curl"]
fn links_and_other_models_are_not_unpacked() {
    let files = net().file("net/link", "..").file("net/link/inside", "!").neg("other", -2.0);
    let site = Site::serving(vec![ok(&tar_gz(&files))], Duration::ZERO);
    site.runner().run().expect(0);
    assert_eq!(names_in(&site.path(".onnx/models")), ["net"]);
    assert!(!site.path(".onnx/models/net/link").is_symlink());
}

#[test]
#[ignore = "needs curl"]
fn rival_runs_share_one_entry_and_no_deadline_runs_meanwhile() {
    let site = Site::serving(vec![ok(&tar_gz(&net()))], Duration::from_secs(4));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| site.runner().arg("--timeout=3").run().expect(0));
        }
    });
    assert_eq!(names_in(&site.path(".onnx/models")), ["net"]);
}

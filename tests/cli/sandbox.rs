//! A temporary folder in which to run the binary.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with these arguments, split at spaces. It has no display, and its cache is in the folder.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reweight"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.env("XDG_CACHE_HOME", self.path("cache")).env_remove("DISPLAY");
        command
    }

    /// Asserts the exit status, and returns stdout and stderr.
    #[track_caller]
    pub fn run(&self, arguments: &str, expected: i32) -> [String; 2] {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(expected), "{arguments}\n{}{}", texts[0], texts[1]);
        texts
    }

    #[track_caller]
    pub fn json(&self, arguments: &str, expected: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), expected)[0]).unwrap()
    }

    /// Asserts that the input is refused with a message that holds `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &str) {
        let [stdout, stderr] = self.run(arguments, 1);
        assert!(stdout.is_empty() && stderr.contains(words), "{arguments}\n{stdout}{stderr}");
    }
}

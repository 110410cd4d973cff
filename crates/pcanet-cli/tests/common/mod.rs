#![allow(dead_code, reason = "each test file uses a subset")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub const ORL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/orl-13");
pub const FAST_RECIPE: &str = "--recipe pcanet2 --set grid=3 --set filters=4";

pub struct Sandbox(pub TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn copy_face(&self, person: u32, image_number: u32, destination: &str) {
        std::fs::create_dir_all(self.get_path(destination).parent().unwrap()).unwrap();
        std::fs::copy(Path::new(ORL).join(format!("s{person}/{image_number}.pgm")), self.get_path(destination))
            .unwrap();
    }

    /// A directory with a class for each person.
    pub fn copy_people(&self, directory: &str, people: &[u32], image_numbers: std::ops::Range<u32>) {
        people.iter().for_each(|&person| {
            image_numbers.clone().for_each(|image_number| {
                self.copy_face(person, image_number, &format!("{directory}/s{person}/{image_number}.pgm"))
            })
        });
    }

    pub fn build_command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pcanet"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Stdout and stderr of a run that must end with `code`.
    pub fn run_with_exit_code(&self, code: i32, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.build_command(line).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(status.code(), Some(code), "{line}: {stderr}");
        (stdout, stderr)
    }

    pub fn run_command(&self, line: &str) -> String {
        self.run_with_exit_code(0, line).0
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }
}

pub fn read_column(table: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}

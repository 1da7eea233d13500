//! Client programs that may fail, and the files that they pass from one cluster to another.

use super::Cluster;

impl Cluster {
    /// Like `tool`, but a failure returns what the program said.
    pub fn tool_outcome(&self, line: &str) -> Result<(), String> {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = self.installation.command(program, self.home.path());
        let output = command.args(arguments.split(' ')).output().expect("the program should start");
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }

    /// A file that a program has written.
    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.home.path().join(name)).unwrap()
    }

    /// A directory that the programs of every cluster can write to, until it is dropped.
    pub fn shared_directory(&self) -> tempfile::TempDir {
        self.installation.home()
    }
}

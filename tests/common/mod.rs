//! Runs the binary as a user does.

use std::process::Command;

use tempfile::TempDir;

/// A folder of files, in which to run lsmos.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        Self(folder)
    }

    /// Gives its stdout or, if it fails, its stderr.
    pub fn lsmos(&self, arguments: &[&str]) -> Result<String, String> {
        let (succeeded, stdout, stderr) = self.run(arguments);
        if succeeded { Ok(stdout) } else { Err(stderr) }
    }

    /// Gives whether it succeeded, its stdout and its stderr.
    pub fn run(&self, arguments: &[&str]) -> (bool, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lsmos"));
        let output = command.current_dir(&self.0).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        std::assert_matches!(
            output.status.code(),
            Some(0..=2),
            "it crashed: {}",
            text(output.stderr)
        );
        (output.status.success(), text(output.stdout), text(output.stderr))
    }
}

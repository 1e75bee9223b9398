//! Runs `ffmpeg` and `ffprobe`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;

static PREPARE: OnceLock<fn(&mut Command)> = OnceLock::new();

/// A child process that does not outlive its owner, and whose complaints are kept.
pub struct Program {
    name: String,
    child: Child,
    complaints: File,
}

impl Program {
    /// Has every later command pass through `prepare`, for what only the platform can ask. The first call counts.
    pub fn prepare_with(prepare: fn(&mut Command)) {
        PREPARE.get_or_init(|| prepare);
    }

    /// The program of that name, with nothing but errors on its stderr.
    pub fn command(name: &str) -> Command {
        let mut command = Command::new(name);
        command.args(["-v", "error"]).stdin(Stdio::null());
        PREPARE.get().inspect(|prepare| prepare(&mut command));
        command
    }

    /// A path that cannot be taken for an option or a URL.
    pub fn file_url(path: &Path) -> OsString {
        ["file:".as_ref(), path.as_os_str()].into_iter().collect()
    }

    /// Starts a [`command`](Self::command).
    pub fn start(command: &mut Command) -> Result<Self, String> {
        let name = command.get_program().to_string_lossy().into_owned();
        let started = tempfile::tempfile().and_then(|complaints| {
            let child = command.stderr(complaints.try_clone()?).spawn()?;
            Ok(Self { name: name.clone(), child, complaints })
        });
        started.map_err(|cause| {
            format!("it needs the `{name}` program, which did not start: {cause}; install ffmpeg, or use Y4M")
        })
    }

    /// Takes its stdout, which must have been piped.
    pub fn output(&mut self) -> BufReader<ChildStdout> {
        BufReader::new(self.child.stdout.take().expect("it was started with a pipe"))
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Result<(), String> {
        match self.child.stdin.as_mut().map(|input| input.write_all(bytes)) {
            Some(Ok(())) => Ok(()),
            _ => self.finish().and(Err(format!("{} ended early", self.name))),
        }
    }

    /// Waits for it to end. `ffmpeg` can end with status 0 after failing to write, so a writer's
    /// complaints count as failure too.
    pub fn finish(&mut self) -> Result<(), String> {
        let is_writer = self.child.stdin.take().is_some();
        let status = self.child.wait().map_err(|cause| cause.to_string())?;
        let mut said = Vec::new();
        let _ = self.complaints.rewind().and_then(|()| (&self.complaints).take(400).read_to_end(&mut said));
        match status.success() && (said.is_empty() || !is_writer) {
            true => Ok(()),
            false => Err(format!(
                "{} failed ({status}): {}",
                self.name,
                String::from_utf8_lossy(&said).trim().replace('\n', "; ")
            )),
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

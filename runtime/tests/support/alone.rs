//! Runs a test again in a process of its own.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use super::{Desk, assert_mentions};

/// In that process, the scratch folder of the test that started it.
pub fn desk_if_alone() -> Option<PathBuf> {
    std::env::var_os("EYEPOINT_TEST_ALONE").map(PathBuf::from)
}

impl Desk {
    /// Runs the calling test with these variables, and returns what it logged.
    pub fn run_alone(&self, variables: &[(&str, &dyn AsRef<OsStr>)]) -> String {
        self.run_again(Command::new(std::env::current_exe().unwrap()), variables)
    }

    /// As `run_alone`, in user, network and mount namespaces of its own.
    pub fn run_in_namespaces(&self) -> String {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", "--mount"]).arg(std::env::current_exe().unwrap());
        let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
        self.run_again(command, &[("PATH", &path)])
    }

    fn run_again(&self, mut command: Command, variables: &[(&str, &dyn AsRef<OsStr>)]) -> String {
        command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture", "--include-ignored"]);
        command.env("XDG_CACHE_HOME", self.path("cache")).env("XDG_STATE_HOME", self.path("state"));
        command.env("EYEPOINT_TEST_ALONE", self.0.path()).env_remove("RUST_LOG");
        let output =
            command.envs(variables.iter().map(|(name, value)| (name, value.as_ref()))).output().unwrap();
        let [said, logged] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        assert_mentions(&format!("{said}{logged}"), &["ok. 1 passed"]);
        logged
    }

    /// Builds `spy.c`, for `LD_PRELOAD`.
    pub fn spy(&self) -> PathBuf {
        self.build_library(include_str!("spy.c"), "spy.so", "libEGL.so.1")
    }

    /// Builds `glx.c`, and returns its folder, for `LD_LIBRARY_PATH`.
    pub fn glx_stand_in(&self) -> PathBuf {
        self.build_library(include_str!("glx.c"), "libGL.so.1", "libGLX.so.0").with_file_name("")
    }

    fn build_library(&self, source: &str, name: &str, needs: &str) -> PathBuf {
        self.write("library.c", source);
        let arguments = format!(
            "-shared -fPIC -Wall -Werror library.c -o {name} -Wl,-Bsymbolic,--no-as-needed -l:{needs}"
        );
        assert!(
            Command::new("cc")
                .args(arguments.split(' '))
                .current_dir(self.0.path())
                .status()
                .unwrap()
                .success()
        );
        self.path(name)
    }
}

//! The script of a step's job. Slurm forgets a job minutes after its end, so the script leaves the exit status in a file
//! for an agent that was away for longer.

use crate::api::agents::{EndWarning, Task, WarningSignal};
use crate::base::shell::quoted;

pub fn status_file(task: &Task) -> String {
    format!("{}.status", task.log)
}

/// Runs the task's script as a child. A job that Slurm ends with SIGTERM leaves no status, and waits for the child so
/// that it gets its time to exit.
pub fn job_script(task: &Task) -> String {
    let script = &task.script;
    let run = match task.warning {
        // A shell can pass a signal on only to a child in the background, and such a child ignores SIGINT.
        Some(EndWarning { signal: WarningSignal::Int, .. }) => return format!("#!/bin/sh\n{script}"),
        Some(EndWarning { signal, is_for_all: false, .. }) => format!(
            "(\n{script}\n) &\nchild=$! woken=1\ntrap 'woken=1; kill -s {signal} $child' {signal}\n\
             while [ \"$woken\" ]; do woken=; wait $child; status=$?; done"
        ),
        _ => format!("trap : USR1 USR2\n(\n{script}\n)\nstatus=$?"),
    };
    let file = quoted(&status_file(task));
    format!(
        "#!/bin/sh\nended=\ntrap 'woken=1 ended=1' TERM\n{run}\n[ \"$ended\" ] || echo $status >{file}\nexit $status\n"
    )
}

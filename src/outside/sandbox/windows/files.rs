//! Keeps a replay from changing files, on Windows. A replay runs recorded game code again, so a game that saves would
//! overwrite the player's real save. This file hooks the file functions of `ntdll`, and for a sandboxed thread:
//!
//! - Opening an existing file only to read it works as usual.
//! - Opening a file to write it gives a scratch file in the temporary folder, which Windows deletes when it is closed.
//! - Renaming, deleting, and writing to a handle that the live game has opened report success and do nothing.
//! - Opening a named pipe to write to it is denied, since it leads to another process.
//!
//! Two exemptions allow pipes and real writes. `has_real_sockets()` holds while tickscope's own code in a replay
//! process reports to the process that started it, over a named pipe. `serves_a_window()` holds outside game code while
//! a replay is shown in a window, which needs the display and sound; it allows no writes to real files.

use std::fs::File;
use std::io::{self, Seek};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::time::SystemTime;

use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_DELETE_ON_CLOSE, FILE_NON_DIRECTORY_FILE, FILE_OPEN, FILE_OPEN_IF, FILE_SYNCHRONOUS_IO_NONALERT,
    FileAllocationInformation, FileBasicInformation, FileDispositionInformation, FileDispositionInformationEx,
    FileEndOfFileInformation, FileLinkInformation, FileLinkInformationEx, FileRenameInformation,
    FileRenameInformationEx, NtOpenFile,
};
use windows_sys::Win32::Foundation::{
    DuplicateHandle, GENERIC_ALL, GENERIC_READ, GENERIC_WRITE, HANDLE, NTSTATUS, STATUS_ACCESS_DENIED,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_APPEND_DATA, FILE_ATTRIBUTE_TEMPORARY, FILE_DELETE_CHILD, FILE_FLAG_DELETE_ON_CLOSE,
    FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES, FILE_READ_DATA, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, FILE_TYPE_DISK, FILE_WRITE_ATTRIBUTES, FILE_WRITE_DATA, FILE_WRITE_EA, FileNameInfo,
    GetFileInformationByHandleEx, GetFileType, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;
use windows_sys::Win32::System::SystemServices::MAXIMUM_ALLOWED;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::super::{has_real_sockets, serves_a_window};
use super::{is_sandboxed, set_sandboxed};
use crate::outside::imports::StandIn;
use crate::stand_ins;

/// The beginning of the name of each scratch file.
const SCRATCH: &str = "tickscope-scratch-";

/// The access rights to change a file's contents (`WRITING`), to delete it or change its metadata (`MANAGING`), and to
/// read it (`READING`).
const WRITING: u32 = GENERIC_WRITE | GENERIC_ALL | MAXIMUM_ALLOWED | FILE_WRITE_DATA | FILE_APPEND_DATA;
const MANAGING: u32 = DELETE | FILE_DELETE_CHILD | FILE_WRITE_ATTRIBUTES | FILE_WRITE_EA | WRITE_DAC | WRITE_OWNER;
const READING: u32 = GENERIC_READ | GENERIC_ALL | MAXIMUM_ALLOWED | FILE_READ_DATA;
const SHARE_ALL: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// The arguments of `NtCreateFile` that matter here. `handle` and `outcome` receive the results, and `disposition` says
/// what to do if the file exists or is missing: `FILE_OPEN` never creates one, whereas `FILE_OPEN_IF` may.
struct Opening {
    handle: *mut HANDLE,
    access: u32,
    target: *const OBJECT_ATTRIBUTES,
    outcome: *mut IO_STATUS_BLOCK,
    disposition: u32,
    options: u32,
}

impl Opening {
    /// Returns the status that the caller gets, or `None` if the real function is to run.
    ///
    /// # Safety
    /// The fields must be the arguments of a call of `NtCreateFile`.
    unsafe fn answer(&self) -> Option<NTSTATUS> {
        let changes = self.access & (WRITING | MANAGING) != 0 || self.options & FILE_DELETE_ON_CLOSE != 0;
        if (!changes && self.disposition == FILE_OPEN) || !is_sandboxed() {
            return None;
        }
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            let path = (*self.target).ObjectName.as_ref().filter(|name| name.Length > 0).map(|name| {
                String::from_utf16_lossy(std::slice::from_raw_parts(name.Buffer, usize::from(name.Length / 2)))
            });
            let path = path.unwrap_or_default().to_lowercase();
            if path.starts_with(r"\??\pipe\") {
                return (!has_real_sockets() && !serves_a_window()).then_some(STATUS_ACCESS_DENIED);
            }
            // A device, such as the console or a socket, may be opened, since `may_write` checks each write later. A
            // file's path is like `\??\c:\save.ron`, whereas a device's has no further backslash, or has a `#`.
            let is_on_a_drive =
                path.strip_prefix(r"\??\").is_some_and(|rest| rest.contains('\\') && !rest.contains('#'));
            if (*self.target).RootDirectory.is_null() && !is_on_a_drive && !path.starts_with(r"\device\harddisk") {
                return None;
            }
            // The hooks must let through the calls that make the scratch file.
            set_sandboxed(false);
            let status = self.open_harmlessly();
            set_sandboxed(true);
            Some(status)
        }
    }

    /// Gives the caller a handle through which the real file cannot be changed. A status of 0 or more is success.
    ///
    /// # Safety
    /// As for `answer`.
    unsafe fn open_harmlessly(&self) -> NTSTATUS {
        /// What the outcome says of a file that was not there before.
        const CREATED: usize = 2;
        // SAFETY: the caller vouches for the pointers, and a handle that was just opened is owned by nothing else.
        unsafe {
            let open = |access: u32, options: u32| {
                NtOpenFile(self.handle, access, self.target, self.outcome, SHARE_ALL, options)
            };
            // A file that is opened to be renamed or deleted is opened without the rights to do so. If it is missing,
            // the replay may believe that it has created it, so it gets a scratch file.
            let is_managed = self.access & WRITING == 0 && self.disposition == FILE_OPEN;
            if is_managed
                && open(self.access & !MANAGING | FILE_READ_ATTRIBUTES, self.options & !FILE_DELETE_ON_CLOSE) >= 0
            {
                return 0;
            }
            // If the caller can read the file's present contents, the scratch file starts as a copy of them.
            let mut real = None;
            if !is_managed && self.access & READING != 0 && [FILE_OPEN, FILE_OPEN_IF].contains(&self.disposition) {
                match open(FILE_GENERIC_READ, FILE_NON_DIRECTORY_FILE | FILE_SYNCHRONOUS_IO_NONALERT) {
                    0.. => real = Some(File::from_raw_handle(*self.handle)),
                    error if self.disposition == FILE_OPEN => return error,
                    _ => {}
                }
            }
            if real.is_none() {
                self.outcome.write(IO_STATUS_BLOCK { Information: CREATED, ..IO_STATUS_BLOCK::default() });
            }
            let Ok(scratch) = scratch_copy_of(real) else { return STATUS_ACCESS_DENIED };
            // A handle without `FILE_WRITE_DATA` always writes at the end, as a caller that appends expects.
            let only_appends = self.access & WRITING == FILE_APPEND_DATA;
            let rights = (FILE_GENERIC_READ | FILE_GENERIC_WRITE) & !if only_appends { FILE_WRITE_DATA } else { 0 };
            let process = GetCurrentProcess();
            let is_made = DuplicateHandle(process, scratch.as_raw_handle(), process, self.handle, rights, 0, 0) != 0;
            if is_made { 0 } else { STATUS_ACCESS_DENIED }
        }
    }
}

/// Makes a scratch file with the contents of `real`, if any. Its name comes from the clock, since a random one would
/// use up some of the game's random numbers.
fn scratch_copy_of(real: Option<File>) -> io::Result<File> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let name = format!("{SCRATCH}{}-{:?}-{now}", std::process::id(), std::thread::current().id());
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    options.custom_flags(FILE_FLAG_DELETE_ON_CLOSE).attributes(FILE_ATTRIBUTE_TEMPORARY);
    let mut scratch = options.open(std::env::temp_dir().join(name))?;
    if let Some(mut real) = real {
        io::copy(&mut real, &mut scratch)?;
    }
    scratch.rewind().map(|()| scratch)
}

fn is_scratch(file: HANDLE) -> bool {
    // The answer is a length in bytes, followed by the path.
    let mut answer = [0_u32; 512];
    // SAFETY: the buffer has the room that is stated.
    let is_told = unsafe {
        GetFileInformationByHandleEx(file, FileNameInfo, answer.as_mut_ptr().cast(), size_of_val(&answer) as u32) != 0
    };
    let path: &[u16] = bytemuck::cast_slice(&answer[1..]);
    is_told && path.get(..answer[0] as usize / 2).is_some_and(|path| String::from_utf16_lossy(path).contains(SCRATCH))
}

/// Whether a write to this handle really happens. In the sandbox it mostly does not, as the handle may be the live
/// game's.
fn may_write(file: HANDLE) -> bool {
    // SAFETY: any handle may be asked about.
    let is_on_disk = || unsafe { GetFileType(file) == FILE_TYPE_DISK };
    // Standard output and standard error stay open, for the game's prints and for panic messages.
    !is_sandboxed()
        || has_real_sockets()
        || [io::stdout().as_raw_handle(), io::stderr().as_raw_handle()].contains(&file)
        || if is_on_disk() { is_scratch(file) } else { serves_a_window() }
}

/// Reports that a call which was not made has succeeded.
///
/// # Safety
/// `outcome` must be writable.
unsafe fn pretend(outcome: *mut IO_STATUS_BLOCK, bytes_written: u32) -> NTSTATUS {
    // SAFETY: the caller vouches for the pointer.
    unsafe { outcome.write(IO_STATUS_BLOCK { Information: bytes_written as usize, ..IO_STATUS_BLOCK::default() }) };
    0
}

/// The hooks. In `stand_ins!`, `name(arguments) -> Type where condition => result;` hooks the function `name`: if the
/// condition holds, or there is none, the call returns `result`, and otherwise the original function runs. `|real|`
/// names that original, and arguments that are only passed on are `usize`s.
pub fn stand_ins() -> Vec<StandIn> {
    /// The requests of `NtSetInformationFile` that set attributes, rename, link or delete.
    const IGNORED: [i32; 7] = [
        FileBasicInformation,
        FileRenameInformation,
        FileRenameInformationEx,
        FileLinkInformation,
        FileLinkInformationEx,
        FileDispositionInformation,
        FileDispositionInformationEx,
    ];
    const RESIZING: [i32; 2] = [FileEndOfFileInformation, FileAllocationInformation];
    stand_ins! { |real|
        NtCreateFile(handle: *mut HANDLE, access: u32, target: *const OBJECT_ATTRIBUTES, outcome: *mut IO_STATUS_BLOCK,
            size: usize, attributes: u32, share: u32, disposition: u32, options: u32, extra: usize, length: u32)
            -> NTSTATUS => {
                let opening = Opening { handle, access, target, outcome, disposition, options };
                opening.answer().unwrap_or_else(|| {
                    real(handle, access, target, outcome, size, attributes, share, disposition, options, extra, length)
                })
            };
        NtOpenFile(handle: *mut HANDLE, access: u32, target: *const OBJECT_ATTRIBUTES, outcome: *mut IO_STATUS_BLOCK,
            share: u32, options: u32) -> NTSTATUS => {
                let opening = Opening { handle, access, target, outcome, disposition: FILE_OPEN, options };
                opening.answer().unwrap_or_else(|| real(handle, access, target, outcome, share, options))
            };
        NtWriteFile(file: HANDLE, event: usize, done: usize, context: usize, outcome: *mut IO_STATUS_BLOCK,
            bytes: usize, count: u32, offset: usize, key: usize) -> NTSTATUS
            where !may_write(file) => pretend(outcome, count);
        NtSetInformationFile(file: HANDLE, outcome: *mut IO_STATUS_BLOCK, data: usize, length: u32, what: i32)
            -> NTSTATUS
            where (IGNORED.contains(&what) && is_sandboxed()) || (RESIZING.contains(&what) && !may_write(file))
            => pretend(outcome, 0);
        NtDeleteFile(target: usize) -> NTSTATUS where is_sandboxed() => 0;
    }
}

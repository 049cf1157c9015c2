//! Restricts a game's named pipe to the user who runs the game. The editor attaches to a running game through that
//! pipe, and by default Windows lets every user read from one.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};

use interprocess::local_socket::ListenerOptions;
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION};

/// The id of the user who runs the process with this id, as in `S-1-5-21-…`.
///
/// # Errors
/// If Windows denies access, as for most processes of other users.
pub fn user_of(process: u32) -> io::Result<String> {
    let checked = |status: i32| if status == 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
    // SAFETY: each handle is new, and is owned from then on. The buffer is aligned, and has room for the longest id.
    unsafe {
        let owned = |handle| OwnedHandle::try_from(HandleOrNull::from_raw_handle(handle)).map_err(io::Error::other);
        let process = owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process))?;
        let (mut token, mut text) = (std::ptr::null_mut(), std::ptr::null_mut());
        checked(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &raw mut token))?;
        let token = owned(token)?;
        let (mut buffer, mut filled) = ([0_u64; 32], 0);
        let (start, room) = (buffer.as_mut_ptr().cast(), size_of_val(&buffer) as u32);
        checked(GetTokenInformation(token.as_raw_handle(), TokenUser, start, room, &raw mut filled))?;
        checked(ConvertSidToStringSidW((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid, &raw mut text))?;
        let user = U16CStr::from_ptr_str(text).to_string_lossy();
        LocalFree(text.cast());
        Ok(user)
    }
}

/// Makes the pipe that `options` create refuse every other user.
///
/// # Errors
/// If Windows does not say who this user is.
pub fn for_this_user_alone(options: ListenerOptions<'_>) -> io::Result<ListenerOptions<'_>> {
    // In SDDL, this is an access list that inherits nothing, and allows all access to one user.
    let rule = format!("D:P(A;;GA;;;{})", user_of(std::process::id())?);
    Ok(options.security_descriptor(SecurityDescriptor::deserialize(&U16CString::from_str_truncate(rule))?))
}

#[cfg(test)]
mod tests {
    use std::ptr::null_mut;

    use windows_sys::Win32::Security::Authorization::{
        ConvertSecurityDescriptorToStringSecurityDescriptorW, GetSecurityInfo, SE_KERNEL_OBJECT,
    };
    use windows_sys::Win32::Security::DACL_SECURITY_INFORMATION as RULES;

    use super::*;

    #[test]
    fn a_pipe_admits_its_user_and_nobody_else() {
        let name = format!("tickscope-test-{}", std::process::id());
        let _listener = crate::attach::listen(name.as_ref(), ListenerOptions::new()).unwrap();
        let pipe = std::fs::File::open(format!(r"\\.\pipe\{name}")).unwrap();
        let (mut descriptor, mut text) = (null_mut(), null_mut());
        // SAFETY: each call fills in the one pointer that it is given.
        let rules = unsafe {
            let handle = pipe.as_raw_handle();
            GetSecurityInfo(
                handle,
                SE_KERNEL_OBJECT,
                RULES,
                null_mut(),
                null_mut(),
                null_mut(),
                null_mut(),
                &raw mut descriptor,
            );
            assert_ne!(
                ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor, 1, RULES, &raw mut text, null_mut()),
                0
            );
            U16CStr::from_ptr_str(text).to_string_lossy()
        };
        let only_rule = format!(";{})", user_of(std::process::id()).unwrap());
        assert!(rules.matches('(').count() == 1 && rules.contains("(A;") && rules.ends_with(&only_rule), "{rules}");
    }
}

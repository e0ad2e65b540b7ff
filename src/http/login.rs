//! Which local login is at the other end of a loopback connection, as the operating system tells it.

use std::net::{SocketAddr, TcpListener, TcpStream};

use nix::unistd::{Uid, User, geteuid};

/// Whether this system can tell who is calling a server at `address`. The test is a connection from this process to
/// itself.
pub fn can_identify_callers(address: SocketAddr) -> bool {
    let own_connection = || {
        let listener = TcpListener::bind((address.ip(), 0)).ok()?;
        let client = TcpStream::connect(listener.local_addr().ok()?).ok()?;
        owner_of(client.local_addr().ok()?, client.peer_addr().ok()?)
    };
    own_connection() == Some(geteuid())
}

/// The login's name, or its number if the system has no name for it.
pub fn name_of(uid: Uid) -> String {
    User::from_uid(uid).ok().flatten().map_or_else(|| format!("uid-{uid}"), |user| user.name)
}

/// Asks the kernel, through sock_diag(7), which login owns the socket that is connected from `client` to `server`.
#[cfg(target_os = "linux")]
pub fn owner_of(client: SocketAddr, server: SocketAddr) -> Option<Uid> {
    use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

    let socket = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )
    .ok()?;
    rustix::net::send(&socket, &sock_diag::request(client, server), SendFlags::empty()).ok()?;
    let mut reply = [0; 1024];
    let (length, _) = rustix::net::recv(&socket, &mut reply, RecvFlags::DONTWAIT).ok()?;
    sock_diag::owner_in(&reply[..length], server.port()).map(Uid::from_raw)
}

/// Always returns `None`, because systems other than Linux have no call that tells who owns a TCP connection.
#[cfg(not(target_os = "linux"))]
pub fn owner_of(_client: SocketAddr, _server: SocketAddr) -> Option<Uid> {
    None
}

/// Writes and reads the kernel's messages of linux/inet_diag.h. Each message follows a netlink header of 16 bytes.
#[cfg(target_os = "linux")]
mod sock_diag {
    use std::net::{IpAddr, SocketAddr};

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const REQUEST_LENGTH: u32 = 72;
    const AF_INET: u8 = 2;
    const AF_INET6: u8 = 10;
    const IPPROTO_TCP: u8 = 6;
    /// The byte offsets in a reply of its type, and of the socket's remote port, owner and inode.
    const TYPE_AT: usize = 4;
    const REMOTE_PORT_AT: usize = 22;
    const UID_AT: usize = 80;
    const INODE_AT: usize = 84;

    /// Encodes an `inet_diag_req_v2` message that asks about the one TCP socket connected from `local` to `remote`.
    pub fn request(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
        let address = |end: SocketAddr| match end.ip() {
            IpAddr::V4(ip) => [&ip.octets()[..], &[0; 12]].concat(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let family = if local.is_ipv4() { AF_INET } else { AF_INET6 };
        let sequence_and_sender = [0; 8];
        let any_state = [0xff; 4];
        let any_interface = [0; 4];
        let no_cookie = [0xff; 8];
        [
            &REQUEST_LENGTH.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &sequence_and_sender,
            &[family, IPPROTO_TCP, 0, 0],
            &any_state,
            &local.port().to_be_bytes(),
            &remote.port().to_be_bytes(),
            &address(local),
            &address(remote),
            &any_interface,
            &no_cookie,
        ]
        .concat()
    }

    /// Reads the owner's uid from an `inet_diag_msg` reply. Returns `None` unless the reply describes an open socket
    /// that is connected to `remote_port`.
    pub fn owner_in(reply: &[u8], remote_port: u16) -> Option<u32> {
        let word = |at: usize| Some(u32::from_ne_bytes(reply.get(at..at + 4)?.try_into().ok()?));
        let is_answer = reply.get(TYPE_AT..TYPE_AT + 2)? == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
        // If the connection is gone, the kernel may describe a listener on the client's port instead.
        let is_that_connection = reply.get(REMOTE_PORT_AT..REMOTE_PORT_AT + 2)? == remote_port.to_be_bytes();
        // A socket that its process has closed has no inode, and can be reported as root's.
        let is_open = word(INODE_AT)? != 0;
        word(UID_AT).filter(|_| is_answer && is_that_connection && is_open)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_connection_that_its_client_has_closed_is_nobodys() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let client = TcpStream::connect(server).unwrap();
        let (_accepted, address) = listener.accept().unwrap();
        assert_eq!(owner_of(address, server), Some(geteuid()));
        drop(client);
        assert_eq!(owner_of(address, server), None);
    }
}

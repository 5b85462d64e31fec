//! Turns off Nagle's algorithm on the driver's connections, which it has no setting for.
//!
//! The driver sends a chunk's length apart from a chunk of over 8 KiB. The chunk then waits for the server's
//! delayed acknowledgement, which costs 40 ms a statement.

use std::os::fd::{BorrowedFd, RawFd};

use socket2::SockRef;

/// Finds this process's connections to the port. It is only for speed, so a failure is ignored.
pub fn disable_towards(port: u16) {
    let descriptors = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for number in descriptors.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()) {
        // SAFETY: it is neither read, written nor closed here. If its owner has closed it, the calls fail,
        // or reach a newer descriptor and change it only if that is a connection to the same port.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        let socket = SockRef::from(&descriptor);
        if socket.peer_addr().ok().and_then(|peer| peer.as_socket()).is_some_and(|peer| peer.port() == port) {
            _ = socket.set_tcp_nodelay(true);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn only_connections_to_the_port_are_changed() {
        let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [ours, other] = servers.each_ref().map(|server| TcpStream::connect(server.local_addr().unwrap()).unwrap());
        super::disable_towards(ours.peer_addr().unwrap().port());
        assert!(ours.nodelay().unwrap() && !other.nodelay().unwrap());
    }
}

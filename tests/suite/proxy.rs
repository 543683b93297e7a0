//! An HTTP proxy on loopback that records requests, and delays or spoils them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    None,
    Delay(Duration),
    /// Answers 503.
    Busy,
    /// Closes the connection before the body's last bytes.
    Cut,
}

pub struct Proxy {
    pub url: String,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Debug, Default)]
pub struct Seen {
    /// Such as `GET /data/run/a.csv`.
    pub requests: Vec<String>,
    pub most_at_once: usize,
    at_once: usize,
}

impl Seen {
    /// The requests for objects' content.
    pub fn downloads(&self) -> Vec<&str> {
        self.requests.iter().filter(|line| !line.contains('?')).filter_map(|line| line.strip_prefix("GET ")).collect()
    }
}

impl Proxy {
    /// `fault` is given each request, and how often the same one came before.
    pub fn start(server: &str, fault: impl Fn(&str, usize) -> Fault + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let shared = Arc::new((server.to_owned(), proxy.seen.clone(), fault));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || relay(client, &shared.0, &shared.1, &shared.2));
            }
        });
        proxy
    }

    /// What came since the last call.
    pub fn take(&self) -> Seen {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

/// One request without a body on each connection.
fn relay(
    mut client: TcpStream,
    server: &str,
    seen: &Mutex<Seen>,
    fault: impl Fn(&str, usize) -> Fault,
) -> io::Result<()> {
    let head: Vec<_> =
        BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((request, _)) = head.first().and_then(|line| line.rsplit_once(' ')) else { return Ok(()) };
    let repeats = {
        let mut seen = seen.lock().unwrap();
        seen.at_once += 1;
        seen.most_at_once = seen.most_at_once.max(seen.at_once);
        seen.requests.push(request.to_owned());
        seen.requests.iter().filter(|earlier| *earlier == request).count() - 1
    };
    let fault = fault(request, repeats);
    if let Fault::Delay(time) = fault {
        std::thread::sleep(time);
    }
    let mut response = Vec::new();
    if let Fault::Busy = fault {
        response.extend(b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    } else {
        let mut server = TcpStream::connect(server)?;
        server.write_all(format!("{}\r\nConnection: close\r\n\r\n", head.join("\r\n")).as_bytes())?;
        server.read_to_end(&mut response)?;
    }
    if let Fault::Cut = fault {
        response.truncate(response.len() - 20);
    }
    let mut seen = seen.lock().unwrap();
    seen.at_once = seen.at_once.saturating_sub(1);
    drop(seen);
    client.write_all(&response)
}

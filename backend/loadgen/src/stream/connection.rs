//! A connection to the engine, plain or TLS. No proxy is used, since it would be measured too.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Waker},
    time::Duration,
};

use bytes::Buf;
use inferwatch_http::under;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{
    TlsConnector,
    rustls::{ClientConfig, crypto::aws_lc_rs, pki_types::ServerName},
};
use url::Position;

use super::Failure;
use crate::{LoadError, Target};

pub struct Connection {
    stream: Box<dyn Stream>,
    buffer: Vec<u8>,
    /// Whether a request has been answered on it.
    pub has_served: bool,
}

/// Where requests go, and the headers that they share.
pub struct Endpoint {
    host: String,
    port: u16,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    head: String,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const READ_BYTES: usize = 4096;

impl Endpoint {
    pub fn new(target: &Target, path: &str) -> Result<Self, LoadError> {
        let url = under(&target.url, path);
        if !url.username().is_empty() || url.password().is_some() {
            return Err(LoadError::Client("the address holds a user name or password; give an API key instead".into()));
        }
        let authorization = match target.api_key.as_deref().map(str::trim) {
            Some(key) if key.contains(char::is_control) => {
                return Err(LoadError::Client("the API key holds a control character".into()));
            }
            Some(key) => format!("Authorization: Bearer {key}\r\n"),
            None => String::new(),
        };
        let head = format!(
            "POST {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: inferwatch/{}\r\nAccept: */*\r\nAccept-Encoding: identity\r\n\
             {authorization}Content-Type: application/json\r\n",
            &url[Position::BeforePath..Position::AfterQuery],
            &url[Position::BeforeHost..Position::AfterPort],
            env!("CARGO_PKG_VERSION"),
        );
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let tls = (url.scheme() == "https").then(|| tls(&host)).transpose();
        let tls = tls.map_err(|error| LoadError::Client(error.to_string()))?;
        Ok(Self { host, port: url.port_or_known_default().unwrap_or(80), tls, head })
    }

    pub fn head(&self, body_length: usize) -> String {
        format!("{}Content-Length: {body_length}\r\n\r\n", self.head)
    }

    pub async fn connect(&self) -> Result<Connection, Failure> {
        let open = async {
            let socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
            socket.set_nodelay(true)?;
            io::Result::Ok(match &self.tls {
                Some((connector, name)) => Box::new(connector.connect(name.clone(), socket).await?) as Box<dyn Stream>,
                None => Box::new(socket),
            })
        };
        let stream = timeout(CONNECT_TIMEOUT, open).await.map_err(|_| Failure::Unreachable(CONNECT_TIMEOUT))?;
        let stream = stream.map_err(|error| Failure::Transport(format!("cannot connect: {error}")))?;
        Ok(Connection { stream, buffer: Vec::with_capacity(READ_BYTES), has_served: false })
    }
}

fn tls(host: &str) -> Result<(TlsConnector, ServerName<'static>), Box<dyn std::error::Error>> {
    let versions = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = versions.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth();
    Ok((Arc::new(config).into(), host.to_owned().try_into()?))
}

impl Connection {
    /// As far as is known without waiting. An idle connection has nothing to read but its end.
    pub fn is_open(&mut self) -> bool {
        let mut context = Context::from_waker(Waker::noop());
        Pin::new(&mut self.stream).poll_read(&mut context, &mut ReadBuf::new(&mut [0])).is_pending()
    }

    /// In one system call where it fits.
    pub async fn write(&mut self, head: &str, body: &[u8]) -> io::Result<()> {
        self.stream.write_all_buf(&mut Buf::chain(head.as_bytes(), body)).await?;
        self.stream.flush().await
    }

    /// Empty at the end of the stream.
    pub async fn read(&mut self) -> io::Result<&[u8]> {
        self.buffer.clear();
        self.stream.read_buf(&mut self.buffer).await?;
        Ok(&self.buffer)
    }
}

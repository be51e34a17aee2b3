//! An FTP server that is unlike vsftpd: it lists with `MLSD` alone and, as on Windows, renames onto no file.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    None,
    /// Sends half of a file, and reports success.
    SendsHalf,
    /// Sends all of a file, and hangs up without the final reply.
    NeverConfirms,
    /// Sends half of a file, and then nothing.
    Stalls,
    /// Keeps one byte of an upload, and reports success.
    KeepsLittle,
    /// Takes an upload, and reports a full disk.
    IsFull,
    /// Refuses the login, and repeats the password.
    EchoesPassword,
    /// Names another address for data connections.
    NamesAnotherHost,
    /// Hangs up once a file has stepped aside under a hidden name.
    DiesInReplacement,
}

pub(super) struct Mock {
    pub(super) host: String,
    pub(super) folder: TempDir,
}

impl Mock {
    pub(super) fn start(flaw: Flaw) -> Self {
        let (listener, folder) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), TempDir::new().unwrap());
        let (host, root) = (listener.local_addr().unwrap().to_string(), folder.path().to_owned());
        std::thread::spawn(move || {
            for control in listener.incoming().flatten() {
                let (root, chosen) = (root.clone(), PathBuf::new());
                let session = Session { control, root, flaw, chosen, passive: Vec::new() };
                std::thread::spawn(move || session.serve());
            }
        });
        Self { host, folder }
    }
}

struct Session {
    control: TcpStream,
    root: PathBuf,
    flaw: Flaw,
    /// The path of the last `CWD` or `RNFR`.
    chosen: PathBuf,
    passive: Vec<TcpListener>,
}

impl Session {
    fn serve(mut self) -> io::Result<()> {
        self.control.set_nodelay(true)?;
        self.say("220-Welcome\r\n220 Ready")?;
        for line in BufReader::new(self.control.try_clone()?).lines() {
            let line = line?;
            let (verb, argument) = line.split_once(' ').unwrap_or((&line, ""));
            match self.answer(verb, argument).unwrap_or_else(|_| "550 No".to_owned()).as_str() {
                "" => break,
                reply => self.say(reply)?,
            }
        }
        Ok(())
    }

    fn say(&mut self, reply: &str) -> io::Result<()> {
        self.control.write_all(format!("{reply}\r\n").as_bytes())
    }

    fn data(&mut self) -> io::Result<TcpStream> {
        self.say("125 Starting")?;
        Ok(self.passive[0].accept()?.0)
    }

    fn answer(&mut self, verb: &str, argument: &str) -> io::Result<String> {
        let path = self.root.join(argument.trim_start_matches('/'));
        let reply = match verb {
            "USER" => "331 Password",
            "PASS" if self.flaw == Flaw::EchoesPassword => {
                return Ok(format!("530 Not {argument}"));
            }
            "PASS" => "230 In",
            "TYPE" => "200 Binary",
            "PWD" => "257 \"/\"",
            "CWD" | "RNFR" if path.is_dir() == (verb == "CWD") && path.exists() => {
                self.chosen = path;
                if verb == "CWD" { "250 Done" } else { "350 Go on" }
            }
            "RNTO" if self.flaw == Flaw::DiesInReplacement && self.chosen.ends_with("a.txt") => {
                fs::rename(&self.chosen, path).map(|()| "")?
            }
            "RNTO" if !path.exists() => fs::rename(&self.chosen, path).map(|()| "250 Done")?,
            "MKD" => fs::create_dir(path).map(|()| "257 Done")?,
            "RMD" => fs::remove_dir(path).map(|()| "250 Done")?,
            "DELE" => fs::remove_file(path).map(|()| "250 Done")?,
            "SIZE" if path.is_file() => return Ok(format!("213 {}", path.metadata()?.len())),
            "PASV" => return self.listen(),
            "MLSD" => {
                let lines = listing(&self.chosen)?;
                self.data()?.write_all(lines.as_bytes()).map(|()| "226 Done")?
            }
            "RETR" => self.send(&fs::read(path)?)?,
            "STOR" => {
                let mut file = File::create(path)?;
                io::copy(&mut self.data()?, &mut file)?;
                match self.flaw {
                    Flaw::KeepsLittle => file.set_len(1).map(|()| "226 Done")?,
                    Flaw::IsFull => "452 The disk is full",
                    _ => "226 Done",
                }
            }
            "CWD" | "RNFR" | "RNTO" | "SIZE" => "550 No",
            _ => "502 Unknown",
        };
        Ok(reply.to_owned())
    }

    fn listen(&mut self) -> io::Result<String> {
        self.passive = vec![TcpListener::bind("127.0.0.1:0")?];
        let port = self.passive[0].local_addr()?.port();
        let last = if self.flaw == Flaw::NamesAnotherHost { 2 } else { 1 };
        if last == 2 {
            // A decoy of this server's own, which never answers.
            self.passive.push(TcpListener::bind(("127.0.0.2", port))?);
        }
        Ok(format!("227 Passive (127,0,0,{last},{},{})", port / 256, port % 256))
    }

    fn send(&mut self, content: &[u8]) -> io::Result<&'static str> {
        let is_short = matches!(self.flaw, Flaw::SendsHalf | Flaw::Stalls);
        let mut data = self.data()?;
        data.write_all(if is_short { &content[..content.len() / 2] } else { content })?;
        if self.flaw == Flaw::Stalls {
            io::copy(&mut data, &mut io::sink())?;
        }
        Ok(if self.flaw == Flaw::NeverConfirms { "" } else { "226 Done" })
    }
}

fn listing(folder: &Path) -> io::Result<String> {
    let mut lines = "type=cdir; /here\r\ntype=pdir; ..\r\n".to_owned();
    for entry in fs::read_dir(folder)?.flatten() {
        let Ok(found) = entry.path().metadata() else { continue };
        let (kind, name) = (if found.is_dir() { "dir" } else { "file" }, entry.file_name());
        lines += &format!("Type={kind};Size={}; {}\r\n", found.len(), name.display());
    }
    Ok(lines)
}

//! Git's smart HTTP protocol. The caller checks who is asking, and undoes any `Content-Encoding`.

use std::io::{Read, Write};
use std::str::FromStr;
use std::time::Duration;

use hotpod_git::{Call, OLD_SLIPS};
use hotpod_primitives::Malformed;

use crate::push::{Commands, MOST_REFS};
use crate::{ForgeError, Repo, Result, blame_input};

/// The most that a fetch may say about what it has and wants.
const FETCH_REQUEST_LIMIT_BYTES: u64 = 16 << 20;
/// After a push of more refs than this, they are put in one file, which is far quicker to read.
const MANY_REFS: usize = 100;
const PUSH_TIMEOUT: Duration = Duration::from_secs(1800);

const FETCH_SETTINGS: &[(&str, &str)] =
    &[("uploadpack.allowFilter", "true"), ("uploadpack.allowReachableSHA1InWant", "true")];

const PUSH_SETTINGS: &[(&str, &str)] = &[
    // A hidden ref cannot be pushed to.
    ("receive.hideRefs", "refs"),
    ("receive.hideRefs", "!refs/heads"),
    ("receive.hideRefs", "!refs/tags"),
    ("receive.denyNonFastForwards", "true"),
    ("receive.denyDeletes", "true"),
    ("receive.maxInputSize", "1g"),
    ("receive.unpackLimit", "1"),
    ("receive.autogc", "false"),
    ("receive.fsckObjects", "true"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    /// Clone and fetch.
    UploadPack,
    /// Push: branches, forwards only, and tags.
    ReceivePack,
}

impl Service {
    /// Its name in addresses and content types.
    pub fn name(self) -> &'static str {
        match self {
            Self::UploadPack => "git-upload-pack",
            Self::ReceivePack => "git-receive-pack",
        }
    }
}

impl FromStr for Service {
    type Err = Malformed;
    fn from_str(text: &str) -> std::result::Result<Self, Malformed> {
        let found = [Self::UploadPack, Self::ReceivePack]
            .into_iter()
            .find(|service| service.name() == text);
        found.ok_or(Malformed("must be git-upload-pack or git-receive-pack"))
    }
}

impl Repo {
    /// The whole answer to `GET info/refs?service=…`. `git_protocol` is the `Git-Protocol` header.
    pub fn advertise(&self, service: Service, git_protocol: Option<&str>) -> Result<Vec<u8>> {
        self.sync()?;
        let greeting = format!("# service={}\n", service.name());
        let mut answer = format!("{:04x}{greeting}0000", greeting.len() + 4).into_bytes();
        self.service(service, git_protocol).arg("--advertise-refs").arg(".").stream(&mut answer)?;
        Ok(answer)
    }

    /// Answers `POST <service>`. Git tells a refused push so in `output`, and the result is `Ok`.
    /// A push's `input` must have arrived whole: the repository is locked while it is read.
    pub fn serve(
        &self,
        service: Service,
        git_protocol: Option<&str>,
        mut input: impl Read + Send,
        mut output: impl Write,
    ) -> Result<()> {
        let call = self.service(service, git_protocol).arg(".");
        let blame = |error| blame_input(error, "git could not read the request");
        if service == Service::UploadPack {
            self.sync()?;
            return call
                .transfer()
                .stdin(input.take(FETCH_REQUEST_LIMIT_BYTES))
                .stream(&mut output)
                .map_err(blame);
        }
        let commands = Commands::read(&mut input)
            .map_err(|error| ForgeError::Refused(format!("the request cannot be read: {error}")))?;
        if commands.is_too_long() {
            return Ok(output.write_all(&commands.refusal())?);
        }
        // The answer waits until the push is recorded.
        let mut push =
            Some(call.timeout(PUSH_TIMEOUT).stdin(commands.bytes.as_slice().chain(input)));
        let overtaken = || ForgeError::Refused("another push came first: push again".into());
        let answer = self.change(|| {
            if commands.new > 0 && self.count_pushed_refs()? + commands.new > MOST_REFS {
                return Ok(commands.refusal());
            }
            let answer = push.take().ok_or_else(overtaken)?.output().map_err(blame)?;
            if commands.count > MANY_REFS {
                self.public().call(["pack-refs", "--all"]).run()?;
            }
            Ok(answer)
        })?;
        Ok(output.write_all(&answer)?)
    }

    fn count_pushed_refs(&self) -> Result<usize> {
        let listed = self.public().call(["for-each-ref", "--format=.", "refs/heads", "refs/tags"]);
        Ok(listed.line()?.lines().count())
    }

    fn service<'a>(&self, service: Service, git_protocol: Option<&str>) -> Call<'a> {
        let (command, settings) = match service {
            Service::UploadPack => ("upload-pack", FETCH_SETTINGS),
            Service::ReceivePack => ("receive-pack", PUSH_SETTINGS),
        };
        let second =
            git_protocol.is_some_and(|header| header.split(':').any(|part| part == "version=2"));
        let call = self.public().with_config(settings).call([command, "--stateless-rpc"]);
        let call = OLD_SLIPS
            .iter()
            .fold(call, |call, slip| call.config(format!("receive.fsck.{slip}"), "ignore"));
        call.env("GIT_PROTOCOL", if second { "version=2" } else { "version=0" })
    }
}

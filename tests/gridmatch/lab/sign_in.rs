//! Signing in through a real OpenID provider.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use super::*;
use crate::suites::tool;

const WHO: &str = "user = { groups = ['gpu-lab'], emails = ['@guests.example'] }\nadmin = { groups = ['gpu-admins'] }";

struct SignInSite {
    server: Server,
    issuer: String,
    _provider: Process,
    site: Site,
}

/// Starts a provider that knows the accounts in the site's folder. Returns its issuer.
fn start_provider(site: &Site, server: &Server) -> (String, Process) {
    let mut command = Command::new("node");
    command.arg(repository().join("tests/oidc-provider/server.js")).arg(site.path("")).arg(format!("{}/", server.url));
    let mut process = Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines().map(|line| line.unwrap());
    (lines.find(|line| line.starts_with("http")).expect("the provider did not start: see .ci/run"), process)
}

/// Goes through the provider's pages from `url` as the account `sub`, and returns the code that comes back.
fn code_for(url: &str, sub: &str) -> String {
    let agent = ureq::Agent::config_builder().max_redirects(0).proxy(None).build().new_agent();
    let mut url = openidconnect::url::Url::parse(url).unwrap();
    let mut cookies = BTreeMap::new();
    loop {
        if let Some((_, code)) = url.query_pairs().find(|(name, _)| name == "code") {
            return code.into_owned();
        }
        if url.path().starts_with("/interaction/") {
            url.query_pairs_mut().append_pair("sub", sub);
        }
        let jar = Vec::from_iter(cookies.iter().map(|(name, value)| format!("{name}={value}"))).join("; ");
        let response = agent.get(url.as_str()).header("cookie", jar).call().unwrap();
        for cookie in response.headers().get_all("set-cookie") {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
        }
        url = url.join(response.headers()["location"].to_str().unwrap()).unwrap();
    }
}

impl SignInSite {
    fn start() -> Self {
        let site = Site::live(LAB, "");
        let server = site.serve(&[]);
        let (issuer, provider) = start_provider(&site, &server);
        let lab = Self { server, issuer, _provider: provider, site };
        lab.set_account("student", json!({ "preferred_username": "Ada", "groups": ["gpu-lab"] }));
        lab.set_account("outsider", json!({ "preferred_username": "eve", "groups": ["history"] }));
        lab.configure(&lab.issuer, WHO);
        lab
    }

    /// `more` goes under `[sign_in]`.
    fn configure(&self, issuer: &str, more: &str) {
        let client = "client_id = 'gridmatch'\nclient_secret = 's3cret'";
        self.site.write(
            "site.toml",
            format!("url = '{}'\n[sign_in]\nissuer = '{issuer}'\n{client}\n{more}", self.server.url),
        );
        self.site.json(&["configure", "site.toml"]);
    }

    fn set_account(&self, sub: &str, claims: Value) {
        let mut accounts = serde_json::from_str(&self.site.read("accounts.json")).unwrap_or(json!({}));
        accounts[sub] = claims;
        self.site.write("accounts.json", accounts.to_string());
    }

    fn begin(&self) -> Value {
        self.server.post("/auth/start", json!({})).json()
    }

    fn finish(&self, begun: &Value, code: &str) -> Reply {
        self.server.post("/auth/finish", json!({ "code": code, "verifier": begun["verifier"] }))
    }

    fn sign_in(&self, sub: &str) -> Reply {
        let begun = self.begin();
        self.finish(&begun, &code_for(text(&begun["url"]), sub))
    }

    /// The name and the role that a token has at present, or the status with which it is refused.
    fn who(&self, token: &Value) -> String {
        let reply = self.server.call(text(&token["token"]), "GET /v1/me", Value::Null);
        let me = reply.json();
        if reply.status == 200 {
            format!("{} {}", text(&me["name"]), text(&me["role"]))
        } else {
            reply.status.to_string()
        }
    }

    /// The ID token that the provider gives a client for the student, in a sign-in that has begun.
    fn id_token(&self, begun: &Value, client: &str) -> String {
        let code =
            code_for(&text(&begun["url"]).replace("client_id=gridmatch", &format!("client_id={client}")), "student");
        let form = format!(
            "grant_type=authorization_code&code={code}&code_verifier={}&redirect_uri={}/",
            text(&begun["verifier"]),
            self.server.url
        );
        let credentials = format!("Basic {}", BASE64_STANDARD.encode(format!("{client}:s3cret")));
        let headers = [("authorization", &*credentials), ("content-type", "application/x-www-form-urlencoded")];
        let reply = try_send("POST", &format!("{}/token", self.issuer), &headers, form.as_bytes()).unwrap();
        text(&reply.json()["id_token"]).to_owned()
    }

    /// Signs the student in, while the provider gives out the ID token that `choose` returns.
    fn sign_in_with(&self, choose: impl FnOnce(&Value) -> String) -> Reply {
        let begun = self.begin();
        self.site.write("swap", choose(&begun));
        let reply = self.finish(&begun, &code_for(text(&begun["url"]), "student"));
        std::fs::remove_file(self.site.path("swap")).unwrap();
        reply
    }
}

fn assert_refused(reply: &Reply, status: u16, cause: &str) {
    assert!(reply.status == status && reply.body.to_lowercase().contains(cause), "{}: {}", reply.status, reply.body);
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn only_those_whom_the_operator_names_may_enter() {
    let lab = SignInSite::start();
    assert_eq!(lab.server.get("/v1/bookings").status, 401);
    assert_eq!(lab.who(&lab.sign_in("student").json()), "ada user");
    assert_refused(&lab.sign_in("outsider"), 403, "not among those");
    for is_verified in [false, true] {
        let claims =
            json!({ "preferred_username": "bob", "email": "bob@guests.example", "email_verified": is_verified });
        lab.set_account("guest", claims);
        assert_eq!(lab.sign_in("guest").status == 200, is_verified);
    }
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn wrong_expired_replayed_and_other_audience_id_tokens_are_refused() {
    let lab = SignInSite::start();
    assert_eq!(lab.sign_in_with(|begun| lab.id_token(begun, "gridmatch")).status, 200);

    assert_refused(&lab.sign_in_with(|begun| lab.id_token(begun, "other")), 401, "audience");
    assert_refused(&lab.sign_in_with(|_| lab.id_token(&lab.begin(), "gridmatch")), 401, "nonce");
    let altered = |begun: &Value| {
        let token = lab.id_token(begun, "gridmatch");
        let payload = token.split('.').nth(1).unwrap();
        let claims = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(payload).unwrap()).unwrap();
        token.replace(payload, &BASE64_URL_SAFE_NO_PAD.encode(claims.replacen('{', r#"{"groups":["gpu-admins"],"#, 1)))
    };
    assert_refused(&lab.sign_in_with(altered), 401, "signature");
    let unsigned = |begun: &Value| {
        let token = lab.id_token(begun, "gridmatch");
        format!("{}.{}.", BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#), token.split('.').nth(1).unwrap())
    };
    assert_refused(&lab.sign_in_with(unsigned), 401, "signature");
    lab.site.write("slow", "");
    assert_refused(&lab.sign_in("student"), 401, "expired");
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn a_code_works_once_and_only_with_its_own_verifier() {
    let lab = SignInSite::start();
    let begun = lab.begin();
    assert_refused(&lab.finish(&lab.begin(), &code_for(text(&begun["url"]), "student")), 401, "invalid_grant");
    let code = code_for(text(&begun["url"]), "student");
    assert_eq!(lab.finish(&begun, &code).status, 200);
    assert_refused(&lab.finish(&begun, &code), 401, "invalid_grant");
    let id_token = lab.id_token(&begun, "gridmatch");
    assert_eq!(lab.who(&json!({ "token": id_token })), "401");
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn an_account_goes_by_its_issuer_and_subject_and_not_by_its_name() {
    let lab = SignInSite::start();
    lab.sign_in("student");
    lab.set_account("student", json!({ "preferred_username": "renamed", "groups": ["gpu-lab"] }));
    let session = lab.sign_in("student").json();
    assert_eq!(lab.who(&session), "ada user");
    lab.set_account("namesake", json!({ "preferred_username": "ada", "groups": ["gpu-lab"] }));
    assert_refused(&lab.sign_in("namesake"), 403, "exists here already");

    let (other_issuer, _other) = start_provider(&lab.site, &lab.server);
    lab.configure(&other_issuer, WHO);
    assert_eq!([lab.who(&session), lab.who(&lab.sign_in("student").json())], ["401", "renamed user"]);
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn a_name_that_exists_is_only_taken_by_an_admins_link() {
    let lab = SignInSite::start();
    lab.site.token("has-token", "user");
    lab.site.json(&["--user", "has-booking", "book", "gpu: T4", "--for", "1h"]);
    for name in ["has-token", "Has-Booking", "root"] {
        lab.set_account(name, json!({ "preferred_username": name, "groups": ["gpu-lab"] }));
        assert_refused(&lab.sign_in(name), 403, "an admin has to link");
    }
    lab.site.json(&["people", "link", "has-booking"]);
    assert_eq!(lab.who(&lab.sign_in("Has-Booking").json()), "has-booking user");
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn the_operator_chooses_the_claim_that_gives_the_name() {
    let lab = SignInSite::start();
    lab.configure(&lab.issuer, &format!("name_claim = 'email'\nname_suffix = '@lab.example'\n{WHO}"));
    for (sub, email) in [("member", "bob@lab.example"), ("stranger", "eve@elsewhere.example")] {
        lab.set_account(sub, json!({ "email": email, "email_verified": true, "groups": ["gpu-lab"] }));
    }
    assert_eq!(lab.who(&lab.sign_in("member").json()), "bob user");
    assert_refused(&lab.sign_in("stranger"), 403, "cannot be a name here");
}

#[test]
#[ignore = "needs Node.js with oidc-provider"]
fn a_token_follows_its_makers_groups() {
    let lab = SignInSite::start();
    let sign_in_with_groups = |groups: &[&str]| {
        lab.set_account("student", json!({ "preferred_username": "ada", "groups": groups }));
        lab.sign_in("student").json()
    };
    let session = sign_in_with_groups(&["gpu-lab", "gpu-admins"]);
    let request = json!({ "name": "ada", "role": "admin" });
    let own = lab.server.call(text(&session["token"]), "POST /v1/tokens", request).json();
    assert_eq!(lab.who(&own), "ada admin");
    sign_in_with_groups(&["gpu-lab"]);
    assert_eq!([lab.who(&own), lab.who(&session)], ["ada user"; 2]);
    sign_in_with_groups(&[]);
    assert_eq!([lab.who(&own), lab.who(&session)], ["401"; 2]);
}

#[test]
#[ignore = "needs Chromium, Python with playwright, and Node.js with oidc-provider"]
fn the_console_signs_in_and_makes_a_token() {
    let lab = SignInSite::start();
    lab.configure(
        &lab.issuer,
        &format!("{WHO}\n[notices.mail]\nhost = '127.0.0.1'\nport = 1\nfrom = 'gpus@lab.example'"),
    );
    let mut browser = tool("GRIDMATCH_TEST_PYTHON");
    browser.arg(repository().join("tests/python/sign_in.py")).arg(&lab.server.url);
    let outcome = Outcome::from(browser.output().unwrap());
    assert_eq!(outcome.status, 0, "{}", outcome.err);
    assert_eq!(lab.who(&json!({ "token": outcome.out.trim() })), "ada user");
    let by_mail = lab.site.json(&["--user", "ada", "notices"])["mail"].to_string();
    assert!(by_mail.contains("starting") && !by_mail.contains("ending"), "{by_mail}");
}

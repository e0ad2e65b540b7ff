//! PostgreSQL's URLs and variables mean what they do to psql.

use crate::fixture::*;

/// The outcome of a write to the database at `url`.
fn write_to(site: &Site, url: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = site.command(&["--db", url, "credits", "someone", "--add", "1"]);
    command.envs(variables.iter().copied()).env("HOME", site.path("")).output().unwrap().into()
}

fn assert_reached(site: &Site, url: &str, variables: &[(&str, &str)]) {
    let outcome = write_to(site, url, variables);
    assert_eq!(outcome.status, 0, "{url} {variables:?}: {}", outcome.err);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a16_with_no_sslmode_tls_is_used_where_the_server_takes_it() {
    let site = Site::on_postgres();
    let postgres = site.postgres.as_ref().unwrap();
    for only in ["hostssl", "hostnossl"] {
        postgres.offer_tls(&format!("{only} all all 127.0.0.1/32 trust"), "");
        assert_reached(&site, &postgres.url(), &[]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a16_the_systems_roots_mean_verify_full() {
    let site = Site::on_postgres();
    let postgres = site.postgres.as_ref().unwrap();
    let url = format!("{}?sslrootcert=system", postgres.url());
    assert!(write_to(&site, &url, &[]).err.contains("TLS"));
    site.write("server.pem", postgres.offer_tls("host all all 127.0.0.1/32 trust", ""));
    assert!(write_to(&site, &url, &[]).err.contains("UnknownIssuer"));
    assert_reached(&site, &url, &[("SSL_CERT_FILE", "server.pem")]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a17_the_server_is_found_by_parameters_and_variables() {
    let site = Site::on_postgres();
    let port = &site.postgres.as_ref().unwrap().port.to_string();
    assert_reached(&site, &format!("postgres://site@127.0.0.1/postgres?port={port}"), &[]);
    assert_reached(
        &site,
        &format!("postgres://site@127.0.0.1:{port}/postgres?target_session_attrs=primary"),
        &[("PGPORT", "1")],
    );
    assert_reached(&site, "postgres://site@127.0.0.1/postgres", &[("PGPORT", port)]);
    assert_reached(&site, "postgres:///postgres", &[("PGHOST", "127.0.0.1"), ("PGPORT", port), ("PGUSER", "site")]);
    assert_reached(
        &site,
        &format!("postgresql://?hostaddr=127.0.0.1&port={port}&user=site"),
        &[("PGDATABASE", "postgres")],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a17_a_client_certificate_or_the_password_file_lets_us_in() {
    let site = Site::on_postgres();
    let postgres = site.postgres.as_ref().unwrap();
    let url = format!("postgres://site@127.0.0.1:{}/postgres", postgres.port);
    postgres.execute("ALTER ROLE site PASSWORD 'hu:sh'");

    let client = rcgen::generate_simple_self_signed(["site".to_owned()]).unwrap();
    site.write("client.crt", client.cert.pem());
    site.write("client.key", client.signing_key.serialize_pem());
    postgres.offer_tls("hostssl all all 127.0.0.1/32 trust clientcert=verify-ca", &client.cert.pem());
    assert_eq!(write_to(&site, &url, &[]).status, 3);
    assert_reached(&site, &format!("{url}?sslcert=client.crt&sslkey=client.key"), &[]);

    postgres.offer_tls("host all all 127.0.0.1/32 md5", "");
    assert_eq!(write_to(&site, &url, &[]).status, 3);
    site.write(".pgpass", "other:*:*:*:wrong\n127.0.0.1:*:postgres:site:hu\\:sh\n");
    site.set_mode(".pgpass", 0o600);
    assert_reached(&site, &url, &[]);
}

#[test]
fn a17_what_cannot_be_honoured_is_refused_by_name() {
    let site = Site::new();
    let url = "postgres://site:hush@127.0.0.1/site";
    for setting in
        ["sslcrl=x", "service=x", "target_session_attrs=standby", "gssencmode=require", "sslcert=x", "port=x"]
    {
        let outcome = write_to(&site, &format!("{url}?{setting}"), &[]);
        let is_named = outcome.err.contains(setting.split('=').next().unwrap());
        assert!(outcome.status == 2 && is_named && !outcome.err.contains("hush"), "{setting}: {}", outcome.err);
    }
    assert!(write_to(&site, url, &[("PGSERVICE", "x")]).err.contains("PGSERVICE"));
}

//! TLS, logins and secrets on the real servers, and a write that a cluster's follower refuses.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use tempfile::TempDir;

use crate::support::{Model, Site, Topic, neo4j, oracle, workload};
use crate::worker::{TO_THE_END, Watched};

const WRONG: &str = "not-the-password";

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; `scripts/stack env` prints it"))
}

/// Runs the calling test here if the environment names a TLS server, or else again in a process that has one.
fn with_secure(server: &str, named_by: &str, test: fn()) {
    if std::env::var_os(named_by).is_some() {
        return test();
    }
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut ports = std::iter::repeat_with(|| rand::random_range(10_000..30_000));
    let port = ports.find(|&port: &u16| (port..port + 3).all(is_free)).unwrap();
    let script = r#"trap 'scripts/stack wipe $0' EXIT; scripts/stack up $0; eval "$(scripts/stack env $0)"; "$@""#;
    let folder = TempDir::new().unwrap();
    let output = Command::new("bash")
        .args(["-ec", script, server])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("STACK_DIR", folder.path())
        .envs(
            [("BOLT_PORT", port), ("KAFKA_PORT", port), ("KAFKA_TLS_PORT", port + 2)]
                .map(|(name, port)| (name, port.to_string())),
        )
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
}

#[track_caller]
fn assert_hidden(shown: &str, secrets: &[&str]) {
    assert!(secrets.iter().all(|secret| !shown.contains(secret)), "{shown}");
}

#[test]
fn kafka_is_read_over_tls_with_each_login_and_a_refusal_loses_nothing() {
    with_secure("kafka", "KAFKA_TLS_BROKERS", || {
        let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(30, 3, 1));
        let (letters, password) = (topic.dead_letters(&[]), variable("KAFKA_PASSWORD_FILE"));
        let password = std::fs::read_to_string(password).unwrap();
        let secure = |site: Site, password: &str, mechanism| {
            site.write("password", password);
            (site.with_model(&model).reading(&topic))
                .set("log.level", "debug")
                .set("kafka.brokers", &variable("KAFKA_TLS_BROKERS"))
                .set("kafka.properties.security_protocol", "SASL_SSL")
                .set("kafka.properties.sasl_mechanism", mechanism)
                .set("kafka.properties.sasl_username", &variable("KAFKA_USER"))
                .set("kafka.properties.sasl_password_file", "password")
        };
        let trusting = |site: Site| site.set("kafka.properties.ssl_ca_pem_file", &variable("KAFKA_CA_FILE"));
        let secrets = [password.trim(), WRONG];

        topic.produce(&records[..10]);
        let refused = [
            (trusting(secure(Site::sqlite(), WRONG, "PLAIN")), "Kafka refused the login"),
            (trusting(secure(Site::sqlite(), WRONG, "SCRAM-SHA-512")), "Kafka refused the login"),
            (secure(Site::sqlite(), &password, "PLAIN"), "certificate is not trusted"),
        ];
        for ((_site, worker), cause) in refused.map(|(site, cause)| (Watched::start(site), cause)) {
            worker.wait_until_stalled_on(cause);
            assert_hidden(&(worker.get("/metrics").1 + &worker.get("/readyz").1 + &worker.terminate()), &secrets);
        }
        assert_eq!(topic.committed(), [0]);

        let mut site = Site::sqlite();
        for (round, mechanism) in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"].into_iter().enumerate() {
            if round > 0 {
                topic.produce(&records[round * 10..][..10]);
            }
            topic.send([topic.message().payload(b"{\"broken\": ")]);
            site = trusting(secure(site, &password, mechanism));
            assert_hidden(&site.run(TO_THE_END).succeeded().stderr, &secrets);
        }
        oracle::assert_agrees(&site.history(), &records);
        assert_eq!((topic.committed(), letters.ends()), (topic.ends(), vec![3]));
    });
}

#[test]
fn neo4j_is_written_over_verified_tls_and_a_refusal_loses_nothing() {
    with_secure("neo4j", "NEO4J_CA_FILE", || {
        let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(20, 2, 2));
        let ([url, _, password], ca_file) = (neo4j::login(), variable("NEO4J_CA_FILE"));
        let address = url.split_once("://").unwrap().1;
        let mut site = Site::neo4j().with_model(&model).reading(&topic).set("log.level", "debug");
        site.write("right", format!("{password}\n"));
        site.write("wrong", WRONG);
        site = site.set("store.password", "");
        let secure = |site: Site, url: &str, password_file, ca_file| {
            site.set("store.url", url).set("store.password_file", password_file).set("store.ca_file", ca_file)
        };

        topic.produce(&records[..10]);
        let (verified, misnamed) = (format!("neo4j+s://{address}"), address.replace("127.0.0.1", "bolt+s://localhost"));
        for (url, password_file, ca_file, cause) in [
            (&verified, "wrong", &*ca_file, "Neo4j refused the login"),
            (&verified, "right", "", "certificate is not trusted"),
            (&misnamed, "right", &ca_file, "certificate is not trusted"),
            (&verified, "right", "wrong", "store.ca_file holds no certificate"),
            (&verified, "right", "missing", "store.ca_file cannot be read"),
            (&url, "right", &ca_file, "store.ca_file is used only with"),
        ] {
            site = secure(site, url, password_file, ca_file);
            assert_hidden(&site.run(TO_THE_END).failed_saying(cause).stderr, &[&password, WRONG]);
        }
        assert_eq!(topic.committed(), [0]);

        let (site, worker) = Watched::start(secure(site, &verified, "right", &ca_file));
        topic.wait_until_committed();
        assert_hidden(&(worker.get("/metrics").1 + &worker.terminate()), &[&password]);
        topic.produce(&records[10..]);
        let site = site.set("store.url", &format!("bolt+s://{address}"));
        site.run(TO_THE_END).succeeded();
        oracle::assert_agrees(&site.history(), &records);
    });
}

/// Stands before Neo4j, and while `following` answers each COMMIT as a member that has lost the lead does.
fn cluster_member(following: Arc<AtomicBool>) -> String {
    const COMMIT: [u8; 6] = [0, 2, 0xB0, 0x12, 0, 0];
    let text = |text: &str| [&[0xD0, text.len() as u8], text.as_bytes()].concat();
    let fields = ["code", "Neo.ClientError.Cluster.NotALeader", "message", "No write operations are allowed"];
    let failure = [vec![0xB1, 0x7F, 0xA2], fields.map(text).concat()].concat();
    let failure = [&[0, failure.len() as u8], &failure[..], &[0, 0]].concat();

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("neo4j://{}", listener.local_addr().unwrap());
    let relay = move |mut client: TcpStream| -> std::io::Result<()> {
        let mut server = TcpStream::connect(neo4j::login()[0].split_once("://").unwrap().1)?;
        let (mut replies, mut back) = (server.try_clone()?, client.try_clone()?);
        std::thread::spawn(move || (std::io::copy(&mut replies, &mut back), back.shutdown(Shutdown::Both)));
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            match buffer[..length] == COMMIT && following.load(SeqCst) {
                true => client.write_all(&failure)?,
                false => server.write_all(&buffer[..length])?,
            }
        }
        server.shutdown(Shutdown::Both)
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let relay = relay.clone();
            std::thread::spawn(move || relay(client));
        }
    });
    url
}

#[test]
fn a_write_that_a_follower_refuses_waits_for_a_leader() {
    let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(20, 2, 3));
    let following = Arc::new(AtomicBool::new(false));
    let site = Site::neo4j().with_model(&model).reading(&topic).set("store.url", &cluster_member(following.clone()));
    let (site, worker) = Watched::start(site);
    following.store(true, SeqCst);
    topic.produce(&records);
    worker.wait_until_stalled_on("NotALeader");
    assert_eq!((topic.committed(), worker.outcomes("stored")), (vec![0], 0));

    following.store(false, SeqCst);
    topic.wait_until_committed();
    oracle::assert_agrees(&site.history(), &records);
}

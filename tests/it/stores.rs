//! The conformance suite: what the ledger may assume of any store.

use std::sync::Arc;
use std::time::Duration;

use beliefd::domain::{Belief, Change, Claim, Content, Digest, Graph, Reader, Row, Space, StoredRecord, Time};
use beliefd::ontology::Ontology;
use beliefd::resolve::{Placed, Statement};
use beliefd::sinks::{
    Access, BeliefChanges, End, Filter, Locator, Name, Probe, RecordKey, Records, Seen, SpaceWrites, Store, StoreError,
    Transaction, Writes,
};
use serde_json::json;

use crate::support::{for_each_store, library};

#[test]
fn both_stores_conform() {
    for_each_store(|site| {
        library::runtime().block_on(async {
            let store = library::open(&site).await;
            for prefix in ["a".to_owned(), format!("slot/{}", Digest::random()), format!("space/{}", Digest::random())]
            {
                cells_are_kept_listed_and_deleted(&*store, &prefix).await;
            }
            a_lock_makes_others_wait_and_shows_them_the_result(&store).await;
            an_optimist_never_overwrites_what_it_has_not_read(&store).await;
            records_come_back_whole(&*store).await;
            records_are_found_with_or_without_their_time(&*store).await;
            beliefs_and_passports_follow_their_changes(&*store).await;
            beliefs_are_found_by_a_name_at_either_end(&*store).await;
        });
    });
}

async fn read(store: &dyn Store) -> Box<dyn Transaction> {
    store.begin(Access::Read).await.unwrap()
}

async fn write(store: &dyn Store, writes: Writes) {
    store.begin(Access::Write).await.unwrap().commit(writes).await.unwrap();
}

fn cells(cells: &[(&str, Option<&[u8]>)]) -> Writes {
    Writes {
        cells: cells.iter().map(|(key, data)| (key.to_string(), data.map(Vec::from))).collect(),
        spaces: Vec::new(),
    }
}

async fn change(store: &dyn Store, space: &Space, fill: impl FnOnce(&mut SpaceWrites)) {
    let mut writes = SpaceWrites {
        id: space.id(),
        space: space.clone(),
        ontology: Ontology::builtin(),
        emptied: false,
        removed_records: Vec::new(),
        added_records: Vec::new(),
        beliefs: BeliefChanges::default(),
        passport: None,
    };
    fill(&mut writes);
    write(store, Writes { cells: Vec::new(), spaces: vec![writes] }).await;
}

async fn cells_are_kept_listed_and_deleted(store: &dyn Store, prefix: &str) {
    let ([one, two, three, never], large) =
        ([1, 2, 3, 4].map(|number| format!("{prefix}/{number:024}")), vec![7; 300_000]);
    let (under, beside) = (format!("{prefix}/"), format!("{prefix}0"));
    write(store, cells(&[(&two, Some(b"small")), (&one, Some(b"")), (&three, Some(b"\0")), (&beside, Some(b"x"))]))
        .await;
    write(store, cells(&[(&two, Some(&large)), (&three, None), (&never, None)])).await;
    let (empty, large) = ((one.clone(), Vec::new()), (two, large));
    let mut transaction = read(store).await;
    assert_eq!(transaction.cells(&[three, one.clone()]).await.unwrap(), vec![empty.clone()]);
    assert_eq!(transaction.cells_under(&under, "", 1).await.unwrap(), [empty]);
    assert_eq!(transaction.cells_under(&under, &one, 9).await.unwrap(), [large]);
}

async fn a_lock_makes_others_wait_and_shows_them_the_result(store: &Arc<dyn Store>) {
    let increment = |store: Arc<dyn Store>| async move {
        let mut transaction = store.begin(Access::Write).await.unwrap();
        let count = transaction.lock(&["count".into()]).await.unwrap().pop().map_or(0, |(_, data)| data[0]);
        tokio::time::sleep(Duration::from_millis(20)).await;
        transaction.commit(cells(&[("count", Some(&[count + 1]))])).await.unwrap();
    };
    let mut abandoned = store.begin(Access::Write).await.unwrap();
    abandoned.lock(&["count".into()]).await.unwrap();
    drop(abandoned);
    for task in [(); 6].map(|()| tokio::spawn(increment(store.clone()))) {
        task.await.unwrap();
    }
    assert_eq!(read(&**store).await.cells(&["count".into()]).await.unwrap()[0].1, [6]);
}

async fn an_optimist_never_overwrites_what_it_has_not_read(store: &Arc<dyn Store>) {
    let increment = |store: Arc<dyn Store>| async move {
        let mut transaction = store.begin(Access::Optimistic).await?;
        let count = transaction.lock(&["hoped".into()]).await?.pop().map_or(0, |(_, data)| data[0]);
        tokio::time::sleep(Duration::from_millis(20)).await;
        transaction.commit(cells(&[("hoped", Some(&[count + 1]))])).await
    };
    let mut committed = 0;
    // First on a cell that is missing, and then on one that changes.
    for _ in 0..2 {
        for task in [(); 4].map(|()| tokio::spawn(increment(store.clone()))) {
            match task.await.unwrap() {
                Ok(()) => committed += 1,
                Err(error) => assert!(matches!(error, StoreError::Contended(_)), "{error}"),
            }
        }
    }
    assert!(committed >= 2);
    assert_eq!(read(&**store).await.cells(&["hoped".into()]).await.unwrap()[0].1, [committed]);
}

async fn records_come_back_whole(store: &dyn Store) {
    let space = Graph::new("w'\"", "g`").space(Some("a\" OR *:*"));
    let object = |value: serde_json::Value| value.as_object().unwrap().clone();
    let content = Content {
        session: Some("s".into()),
        speaker: Some("user".into()),
        text: "nul \0, 居住地, '); DROP TABLE records; // ".repeat(3000),
        fields: object(json!({"z": u64::MAX, "a": [null, 0.1]})),
        row: Some(Row {
            created: Some("2020-01-01T00:00+05:30".parse().unwrap()),
            ..Row::new("t", "1", Change::Snapshot)
        }),
        metadata: object(json!({"deep": {"er": true}})),
        ..Content::default()
    };
    let full = library::record(&space, "full", Time::now(), i64::MIN, content, vec![Claim::new("k", json!({"a": 1}))]);
    let mut failed = library::record(&space, "failed", Time::now(), 0, Content::default(), Vec::new());
    (failed.reading.failure, failed.reading.reader) = (Some("why".into()), Reader::Model("m:1".into()));
    (failed.reading.summary, failed.reading.dropped, failed.run) =
        (Some("s".into()), vec!["d".into()], Some("r".into()));
    let all = [full.clone(), failed.clone()];
    change(store, &space, |writes| writes.added_records = all.clone().map(Arc::new).into()).await;

    let key = |stored: &StoredRecord| RecordKey { space: space.id(), uid: stored.record.uid };
    let elsewhere = Graph::default().space(None);
    let asked = [(space.id(), &full), (space.id(), &failed), (elsewhere.id(), &full)]
        .map(|(space, stored)| (RecordKey { space, ..key(stored) }, stored.record.time));
    let mut transaction = read(store).await;
    assert_eq!(
        transaction.seen(&asked).await.unwrap(),
        [(key(&full), Seen::Stored), (key(&failed), Seen::Failed)].into()
    );
    let page = |after| Records::Page { after, limit: 1 };
    let first = transaction.records(&space, page(None)).await.unwrap();
    let second = transaction.records(&space, page(Some(&first[0].record))).await.unwrap();
    assert_eq!(transaction.records(&space, page(Some(&second[0].record))).await.unwrap(), []);
    assert!([[&first[..], &second].concat(), [&second[..], &first].concat()].contains(&all.to_vec()));
    assert_eq!(transaction.records(&elsewhere, page(None)).await.unwrap(), []);

    failed.reading.failure = None;
    change(store, &space, |writes| {
        writes.removed_records = all.clone().map(Arc::new).into();
        writes.added_records = vec![Arc::new(failed.clone())];
    })
    .await;
    let both = [&full.record, &failed.record].map(Locator::of);
    assert_eq!(read(store).await.records(&space, Records::These(&both)).await.unwrap(), [failed]);
}

async fn records_are_found_with_or_without_their_time(store: &dyn Store) {
    let space = Graph::default().space(Some("located"));
    let mut all = [i64::from(i32::MIN), 0, 7, 1 << 48].map(|micros| {
        library::record(&space, &micros.to_string(), Time::from_micros(micros * 4), 0, Content::default(), Vec::new())
    });
    all[2].record.undated = true;
    change(store, &space, |writes| writes.added_records = all.clone().map(Arc::new).into()).await;

    let mut transaction = read(store).await;
    for locate in [Locator::of, |record: &_| Locator::anywhere(Locator::of(record).uid)] {
        let wanted: Vec<_> =
            all.iter().map(|it| locate(&it.record)).chain([Locator::anywhere(Digest::random())]).collect();
        let mut found = transaction.records(&space, Records::These(&wanted)).await.unwrap();
        found.sort_by_key(|stored| stored.record.time.time);
        assert_eq!(found, all);
    }
    let delivered_again = RecordKey { space: space.id(), uid: all[2].record.uid };
    assert_eq!(transaction.seen(&[(delivered_again, Time::now().into())]).await.unwrap().len(), 1);
}

async fn beliefs_and_passports_follow_their_changes(store: &dyn Store) {
    let space = Graph::default().space(Some("u"));
    let typed = Claim { value_type: Some("X`) RETURN 1 //".into()), ..Claim::new("居住地", "北京") };
    let claims =
        vec![Claim::new("works_at", "Veltrix"), Claim::new("role", json!([1, "a"])), typed, Claim::new("tone", "dry")];
    let said = library::record(&space, "r", Time::now(), 0, Content::default(), claims);
    let mut beliefs = Placed::new(&Statement::of(&said).collect::<Vec<_>>(), &Ontology::builtin()).beliefs();
    beliefs.sort_by(|a, b| a.key.cmp(&b.key));
    let stored = async || {
        let mut transaction = read(store).await;
        let mut found: Vec<_> =
            transaction.beliefs(&[space.id()]).await.unwrap().into_iter().map(|(_, belief)| belief).collect();
        found.sort_by(|a, b| a.key.cmp(&b.key));
        (found, transaction.passport(space.id()).await.unwrap())
    };

    change(store, &space, |writes| (writes.beliefs.added, writes.passport) = (beliefs.clone(), Some("{}".into())))
        .await;
    assert_eq!(stored().await, (beliefs.clone(), Some("{}".into())));

    let ended = [0, 2].map(|place| Belief { until: Some(Time::now()), ..beliefs[place].clone() }).to_vec();
    change(store, &space, |writes| {
        (writes.beliefs.updated, writes.beliefs.removed) =
            (ended.clone(), vec![beliefs[1].clone(), beliefs[3].clone()]);
        writes.passport = Some("[]".into());
    })
    .await;
    assert_eq!(stored().await, (ended, Some("[]".into())));

    change(store, &space, |writes| writes.emptied = true).await;
    assert_eq!(stored().await, (Vec::new(), None));
}

async fn beliefs_are_found_by_a_name_at_either_end(store: &dyn Store) {
    let space = Graph::default().space(Some("named"));
    let of = |about: &str, claim| Claim { about: Some(about.into()), ..claim };
    let claims = vec![
        Claim::new("works_at", "Café Serra"),
        Claim::new("role", "barista"),
        of(
            "Ines Falk",
            Claim { from: Some("2019".into()), until: Some("2020".into()), ..Claim::new("works_at", "Café Serra") },
        ),
        of("Ines Falk", Claim::new("管理", "the cafe serra")),
        of("Ines Moe", Claim::new("age", 41)),
    ];
    let said = library::record(&space, "r", Time::now(), 0, Content::default(), claims);
    let beliefs = Placed::new(&Statement::of(&said).collect::<Vec<_>>(), &Ontology::builtin()).beliefs();
    change(store, &space, |writes| writes.beliefs.added = beliefs).await;

    let all = Filter { key: None, during: (Time::MIN, Time::MAX), limit: 9 };
    let keys = async |end, name: Name, filter| {
        let probes = [Graph::default().space(None), space.clone()].map(|space| Probe {
            space: space.id(),
            end,
            name: name.clone(),
        });
        let found = read(store).await.touching(&probes, filter).await.unwrap();
        assert_eq!(found[0], []);
        let mut keys: Vec<_> = found[1].iter().map(|belief| belief.key.clone()).collect();
        keys.sort();
        keys.join(" ")
    };
    let (cafe, ines) = (|| Name::Whole("cafe serra".into()), || Name::FirstWord("ines".into()));
    assert_eq!(keys(End::About, Name::Subject, all).await, "role works_at");
    assert_eq!(keys(End::About, Name::Subject, Filter { key: Some("role"), ..all }).await, "role");
    assert_eq!(keys(End::About, cafe(), all).await, "");
    assert_eq!(keys(End::Value, cafe(), all).await, "works_at works_at 管理");
    assert_eq!(keys(End::Value, cafe(), Filter { key: Some("管理"), ..all }).await, "管理");
    assert_eq!(keys(End::Value, cafe(), Filter { key: Some("works_at"), limit: 1, ..all }).await, "works_at");
    assert_eq!(keys(End::Value, cafe(), Filter { during: (Time::now(), Time::now()), ..all }).await, "works_at 管理");
    assert_eq!(keys(End::Value, Name::Whole("41".into()), all).await, "age");
    assert_eq!(keys(End::About, ines(), all).await, "age works_at 管理");
    assert_eq!(keys(End::About, ines(), Filter { key: Some("age"), ..all }).await, "age");
}

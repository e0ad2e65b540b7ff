//! A database of format 2, in which bookings have only the names of their cards.
//!
//! It has three machines. Slurm lists `gpu:a100:2,gpu:t4:2` for `mixed`, whose A100s are booked. A sheet lists an
//! RTX 4090 and a T4 for `swapped`, whose 4090 is booked, and Slurm lists them the other way round. Slurm has `twice`
//! with no site, and the sheet has it at `lyon`.

use super::*;

fn upgraded(site: &Site) -> (Broker, [String; 3]) {
    site.write("site.db", include_bytes!("../../formats/2-cards.db"));
    let broker = site.open();
    let ids = broker.bookings(request!()).unwrap().bookings.into_iter().map(|booking| booking.id);
    let ids = Vec::from_iter(ids).try_into().unwrap();
    (broker, ids)
}

fn import_again(broker: &Broker, mixed: &str) -> Loaded {
    let text = [("mixed", mixed), ("swapped", "gpu:t4:1,gpu:rtx4090:1"), ("twice", "gpu:l4:1")]
        .map(|(name, gres)| scontrol(name, gres));
    let mut request = ImportRequest::new("slurm", [File::new("slurm.conf", text.concat())]);
    request.source = Some("slurm.conf".into());
    broker.import(&request).unwrap()
}

#[test]
fn bookings_keep_their_cards_even_if_the_first_command_reorders_them() {
    let site = Site::new();
    let (broker, [mixed, swapped, _]) = upgraded(&site);
    import_again(&broker, "gpu:t4:2,gpu:a100:2");
    assert_eq!([held(&broker, &mixed), held(&broker, &swapped)], ["mixed gpu2 gpu3", "swapped gpu1"]);
}

#[test]
fn upgrading_reports_namesakes_and_only_the_next_import_joins_them() {
    let site = Site::new();
    let (broker, [.., twice]) = upgraded(&site);
    assert!(
        disagreements(&broker)
            .contains("twice has no site, and is kept apart from lyon/twice: they are probably one machine")
    );
    assert_eq!(node_keys(&broker), ["mixed", "swapped", "twice", "lyon/twice"]);
    assert_eq!(import_again(&broker, "gpu:a100:2,gpu:t4:2").joined, ["lyon/twice"]);
    assert_eq!((held(&broker, &twice), disagreements(&broker)), ("lyon/twice gpu0".to_owned(), String::new()));
}

#[test]
fn a_backup_of_format_2_is_upgraded_too() {
    let site = Site::new();
    let broker = site.open();
    broker.restore(include_bytes!("../../formats/2-cards.db"), request!()).unwrap();
    let swapped = &broker.bookings(request!()).unwrap().bookings[1];
    assert_eq!(held(&broker, &swapped.id), "swapped gpu1");
}

use serde_json::json;

use crate::support::{Folder, call, device_name, ferrocl, run, snapshot, without_measures};

#[test]
fn the_table_has_ferrocl_even_if_it_is_not_registered() {
    let table = |command: &mut std::process::Command| run(command.env("FERROCL_THREADS", "3")).succeeds().out;
    let registered = table(&mut ferrocl(&["devices"]));
    assert_eq!(table(ferrocl(&["devices"]).env("OCL_ICD_VENDORS", Folder::new().root())), registered);
    snapshot("devices", &without_measures(&registered.replace(&device_name(), "NAME"), &["MiB", "GiB", "TiB"]));
}

#[test]
fn properties_are_found_by_name() {
    assert_eq!(call(&["devices", "--device", "0", "CL_DEVICE_MAX_WORK_GROUP_SIZE"]).succeeds().out, "4096\n");
    let report =
        call(&["devices", "--json", "image_support", "max-work-item-sizes", "platform_name"]).succeeds().json();
    let expected =
        json!({"image_support": true, "max-work-item-sizes": [4096, 4096, 4096], "platform_name": "Ferrocl"});
    assert_eq!(report[0]["properties"], expected);
    let all = without_measures(&call(&["devices", "--all"]).succeeds().out, &[]);
    assert!(all.lines().count() > 100 && all.contains("\naddress_bits 64\n"), "{all}");
}

#[test]
fn unknown_names_are_refused() {
    assert!(call(&["devices", "compute_units"]).ends_with(1).err.contains("there is MAX_COMPUTE_UNITS"));
    assert!(
        call(&["devices", "--device", "abacus"]).ends_with(1).err.starts_with("ferrocl: no device matches `abacus`")
    );
}

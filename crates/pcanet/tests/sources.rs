//! Every built-in feature source runs the contract suite.

mod common;

use pcanet::contract::check_source_contract;

#[test]
fn every_built_in_source_meets_the_contract() {
    for name in pcanet::source::list_sources() {
        let settings = match name {
            "pca" => "filters=[4,3]",
            "local" => "features=[intensity,first-derivatives]",
            _ => panic!("add the settings of the source `{name}`"),
        };
        check_source_contract(&common::parse_recipe(&format!("pcanet2 grid=2 source={name} {settings}")));
    }
}

//! The layouts of the benchmark sets.
//!
//! Each loader takes the set's root directory and searches any nested directories of its archive. Properties
//! that a set's public description does not specify are read from an optional `layout.toml` in that directory.

mod cas_peal;
mod catalogue;
mod layout;
mod lfw;
mod micro_expressions;
mod open_sets;
mod pasc;
mod tree;
mod unbc;

pub use cas_peal::{CasPeal, load_cas_peal};
pub use catalogue::{CATALOGUE, DatasetInfo, find_info};
pub use lfw::{Pair, Pairs, load_lfw_pairs};
pub use micro_expressions::{load_casme2, load_smic};
pub use open_sets::{
    load_breast_mnist, load_fashion_mnist, load_few_label, load_fg_net, load_kth_tips, load_orl, load_weizmann,
    load_yale_b,
};
pub use pasc::{Pasc, Scenario, load_pasc};
pub use unbc::load_unbc;

//! The model file. Each version has frozen schema types, which are converted to the live types on loading, so a new
//! field or default cannot change a saved model. Only the latest version is written.

mod arrays;
mod container;
mod file;
mod schema;
mod v1;
mod v2;

//! Installations from mirrors and git repositories that the tests lay out.

#![cfg(test)]

mod cli_config;
mod data_directory;
mod modules;
mod providers;
mod site;

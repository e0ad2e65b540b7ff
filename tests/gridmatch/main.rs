//! All the integration tests, in one binary because linking is slow.

mod booking;
mod command_line;
mod concepts;
mod durability;
mod fixture;
mod house_rules;
mod http;
mod matching;
mod reasoning;
mod sources;
mod sparql;
mod suites;
mod twins;

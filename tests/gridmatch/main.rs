//! All the integration tests, in one binary because linking is slow.

mod booking;
mod command_line;
mod composing;
mod compounds;
mod concepts;
mod diagnosis;
mod durability;
mod ensembles;
mod fixture;
mod house_rules;
mod http;
mod importing;
mod matching;
mod ranking;
mod reasoning;
mod requests;
mod sources;
mod sparql;
mod suites;
mod twins;
mod views;

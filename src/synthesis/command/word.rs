//! The words of a step's command.

/// A part of a word: literal text, or a placeholder for one of the step's arguments.
#[derive(Clone, PartialEq)]
pub enum Piece {
    Text(String),
    /// An index into the step's inputs.
    Input(usize),
    /// An index into the step's outputs.
    Output(usize),
}

pub type Word = Vec<Piece>;

//! What the three commands share: options, errors, terminal output.

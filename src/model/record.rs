//! What a test depended on when it ran.

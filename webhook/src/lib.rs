//! Kollect's admission webhook, and the same verdicts on files.

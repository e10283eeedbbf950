//! Today's programs take over what each release wrote, and still offer what it offered.

mod consumer;
mod handover;
mod offers;
mod record;
mod recording;
mod restore;
mod site;
mod takeover;

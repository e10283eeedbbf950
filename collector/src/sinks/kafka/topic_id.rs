//! A topic's id, which is new when the topic is created again. The crate `rdkafka` does not wrap
//! this call. Offsets cannot stand in for it, because other producers may refill the new topic.

use std::{ffi::CString, ptr, time::Duration};

use rdkafka::{ClientContext, bindings as c, client::Client, error::RDKafkaErrorCode as Code};

/// Asks a broker, and blocks until it answers. Before Kafka 2.8 every topic has the id zero.
#[expect(unsafe_code, reason = "librdkafka's DescribeTopics has no safe wrapper")]
pub(super) fn fetch(
    client: &Client<impl ClientContext>,
    topic: &str,
    timeout: Duration,
) -> Result<[i64; 2], Code> {
    let topic = CString::new(topic).map_err(|_| Code::InvalidTopic)?;
    let mut names = [topic.as_ptr()];
    // SAFETY: `client` and `topic` outlive the block. librdkafka copies the collection, and counts
    // its references to the queue, so both may be destroyed while a request is under way. The
    // result and its parts belong to the event, and are read only before that is destroyed.
    unsafe {
        let queue = c::rd_kafka_queue_new(client.native_ptr());
        let topics = c::rd_kafka_TopicCollection_of_topic_names(names.as_mut_ptr(), names.len());
        c::rd_kafka_DescribeTopics(client.native_ptr(), topics, ptr::null(), queue);
        c::rd_kafka_TopicCollection_destroy(topics);
        let event = c::rd_kafka_queue_poll(queue, timeout.as_millis().try_into().unwrap_or(-1));
        c::rd_kafka_queue_destroy(queue);
        if event.is_null() {
            return Err(Code::OperationTimedOut);
        }
        let read = || {
            let (result, mut count) = (c::rd_kafka_event_DescribeTopics_result(event), 0);
            match Code::from(c::rd_kafka_event_error(event)) {
                Code::NoError if !result.is_null() => {}
                Code::NoError => return Err(Code::Fail),
                code => return Err(code),
            }
            let descriptions = c::rd_kafka_DescribeTopics_result_topics(result, &raw mut count);
            if count == 0 {
                return Err(Code::UnknownTopicOrPartition);
            }
            let error = c::rd_kafka_TopicDescription_error(*descriptions);
            if !error.is_null() {
                return Err(c::rd_kafka_error_code(error).into());
            }
            let id = c::rd_kafka_TopicDescription_topic_id(*descriptions);
            Ok([
                c::rd_kafka_Uuid_most_significant_bits(id),
                c::rd_kafka_Uuid_least_significant_bits(id),
            ])
        };
        let id = read();
        c::rd_kafka_event_destroy(event);
        id
    }
}

//! Each processor on the real engine and disk, against a bare loop on its client library. `scripts/brokers-speed`
//! starts the brokers, and gives their ports. Linux only.

#[path = "../../streams/examples/rig/mod.rs"]
mod rig;

use std::{env, time::Instant};

use fe2o3_amqp::{
    Connection, Receiver, Sender, Session,
    link::receiver::CreditMode,
    sasl_profile::SaslProfile,
    types::messaging::{Data, Header, Message, Source as Terminus, Target},
};
use futures::future::try_join_all;
use rumqttc::v5::{
    AsyncClient, Event, EventLoop, MqttOptions,
    mqttbytes::{QoS, v5::Packet},
};

use self::rig::{Flow, Rig, cpu_seconds_of};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COUNT: usize = 50_000;
const BATCH: usize = 1000;
const BODY: &[u8] = rig::BODY.as_bytes();

#[tokio::main]
async fn main() {
    let ports = Vec::from_iter(env::args().skip(1).map(|port| port.parse::<u16>().expect("a port")));
    let [mqtt, jms] = ports[..] else { panic!("give the ports of an MQTT and an AMQP broker") };
    let mqtt_service = format!("type: MQTT, url: 'mqtt://127.0.0.1:{mqtt}'");
    let jms_service = format!("type: JMS, url: 'amqp://127.0.0.1:{jms}', username: speed, password: '#{{password}}'");
    for round in 1..=3 {
        println!("round {round}: messages a second, and microseconds of this process's CPU for each");
        bare_mqtt_subscribe(mqtt).await;
        time("rumqttc publish", bare_mqtt_publish(mqtt)).await;
        time("rumqttc consume", bare_mqtt_consume(mqtt)).await;
        time_step(&mqtt_service, "PublishMQTT", "topic: speed").await;
        time_step(&mqtt_service, "ConsumeMQTT", "topics: [speed], client_id: speed").await;
        time("fe2o3 publish", bare_jms(jms, true)).await;
        time("fe2o3 consume", bare_jms(jms, false)).await;
        time_step(&jms_service, "PublishJMS", "queue: speed").await;
        time_step(&jms_service, "ConsumeJMS", "queue: speed").await;
    }
}

async fn time(what: &str, work: impl Future<Output = ()>) {
    let start = Instant::now();
    let cost = cpu_seconds_of(work).await * 1e6 / COUNT as f64;
    println!("{what:>18} {:8.0} {cost:6.1}", COUNT as f64 / start.elapsed().as_secs_f64());
}

async fn time_step(service: &str, name: &str, settings: &str) {
    let feed = name.starts_with("Publish").then(|| format!("count: {COUNT}"));
    let (services, step) = (&format!("broker: {{{service}}}"), &format!("type: {name}, {settings}"));
    let flow = Flow { services, step, feed: feed.as_deref(), ..Flow::default() };
    let mut rig = Rig::open(millrace_brokers::register, flow);
    time(name, async {
        rig.pass(COUNT).await;
        rig.stop().await;
    })
    .await;
}

fn mqtt_client(port: u16, id: &str, is_clean: bool) -> (AsyncClient, EventLoop) {
    let mut options = MqttOptions::new(id, "127.0.0.1", port);
    let mut network = rumqttc::NetworkOptions::new();
    network.set_tcp_nodelay(true);
    options.set_network_options(network).set_clean_start(is_clean);
    options.set_receive_maximum(Some(8192)).set_session_expiry_interval(Some(3600));
    AsyncClient::new(options, BATCH)
}

async fn wait_for(events: &mut EventLoop, mut count: usize, is_wanted: fn(&Packet) -> bool) {
    while count > 0 {
        count -= usize::from(matches!(events.poll().await.unwrap(), Event::Incoming(packet) if is_wanted(&packet)));
    }
}

/// Leaves an empty session, in which the messages wait.
async fn bare_mqtt_subscribe(port: u16) {
    let (client, mut events) = mqtt_client(port, "speed", true);
    client.subscribe("speed", QoS::AtLeastOnce).await.unwrap();
    wait_for(&mut events, 1, |packet| matches!(packet, Packet::SubAck(_))).await;
}

async fn bare_mqtt_publish(port: u16) {
    let (client, mut events) = mqtt_client(port, "publisher", true);
    let publish = async {
        for _ in 0..COUNT {
            client.publish("speed", QoS::AtLeastOnce, false, BODY).await.unwrap();
        }
    };
    tokio::join!(publish, wait_for(&mut events, COUNT, |packet| matches!(packet, Packet::PubAck(_))));
}

async fn bare_mqtt_consume(port: u16) {
    let (client, mut events) = mqtt_client(port, "speed", false);
    wait_for(&mut events, COUNT, |packet| matches!(packet, Packet::Publish(_))).await;
    client.disconnect().await.unwrap();
    while events.poll().await.is_ok() {}
}

async fn bare_jms(port: u16, sends: bool) {
    let stream = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    stream.set_nodelay(true).unwrap();
    let sasl = SaslProfile::Plain { username: "speed".into(), password: "password".into() };
    let opening = Connection::builder().container_id("bare").sasl_profile(sasl).open_with_stream(stream);
    let mut connection = opening.await.unwrap();
    let mut session = Session::begin(&mut connection).await.unwrap();
    if sends {
        let target = Target::builder().address("speed").capabilities(vec!["queue".into()]).build();
        let mut sender = Sender::builder().name("out").target(target).attach(&mut session).await.unwrap();
        for _ in 0..COUNT / BATCH {
            let mut outcomes = Vec::new();
            for _ in 0..BATCH {
                let message = Message::builder().header(Header { durable: true, ..Header::default() });
                outcomes.push(sender.send_batchable(message.data(BODY.to_vec()).build()).await.unwrap());
            }
            try_join_all(outcomes).await.unwrap();
        }
    } else {
        let source = Terminus::builder().address("speed").capabilities(vec!["queue".into()]).build();
        let link = Receiver::builder().name("in").source(source).credit_mode(CreditMode::Auto(2000));
        let mut receiver = link.attach(&mut session).await.unwrap();
        for _ in 0..COUNT / 100 {
            let mut deliveries = Vec::new();
            for _ in 0..100 {
                deliveries.push(receiver.recv::<Data>().await.unwrap());
            }
            receiver.accept_all(deliveries).await.unwrap();
        }
    }
    session.end().await.unwrap();
    connection.close().await.unwrap();
}

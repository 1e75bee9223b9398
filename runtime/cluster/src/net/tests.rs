//! Links on real sockets, with passwords on every system.

use eyepoint_frame::rig::Rig;
use tempfile::TempDir;

use super::*;

fn cluster_with_keys() -> (Cluster, TempDir) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::parse(&format!(
        "version = 1\nwindow.a.node = 'a'\nwindow.b.node = 'b'\nnode.a.start = false\nnode.b.start = false\n\
         cluster = {{ listen = '127.0.0.1:{port}', keys = '{}' }}",
        folder.path().join("keys").display()
    ))
    .unwrap();
    crate::keys::make_keys(&rig).unwrap();
    (rig.cluster, folder)
}

/// It answers each greeting with the name that its link is for.
fn master(cluster: &Cluster, wants_passwords: bool) -> Listener {
    let master = Listener::open_with(&mut cluster.clone(), wants_passwords).unwrap();
    master.greet(|question, names| question.answer(names.concat().into())).unwrap();
    master
}

fn answer(tries: u32, mut link: impl FnMut() -> Net) -> Option<String> {
    let answer = (0..tries).find_map(|_| {
        std::thread::sleep(Duration::from_millis(20));
        link().ask(HELLO_KEY, Vec::new(), Duration::from_secs(1), || true)
    });
    answer.map(|it| String::from_utf8(it).unwrap())
}

fn join(node: &mut Net, cluster: &Cluster) -> Option<String> {
    answer(1500, || {
        node.renew(cluster).unwrap().into_iter().for_each(|renewed| *node = renewed);
        node.clone()
    })
}

#[test]
fn a_masters_socket_admits_only_the_password_that_its_node_was_told() {
    let (cluster, _folder) = cluster_with_keys();
    let (master, mut node) = (master(&cluster, true), Net::connect(&cluster, "a").unwrap());
    assert_eq!(join(&mut node, &cluster).unwrap(), "a");

    let sockets = master.tunnel.lock().as_ref().unwrap().sockets.paths.clone();
    let answer_at = |place: usize, password: Option<Password>, tries| {
        let session =
            open_session(&[], &[LocalSockets::endpoint(&sockets[place])], password.map(Password::to_give));
        let link = Net { session: session.unwrap(), tunnel: Arc::default(), password };
        answer(tries, || link.clone())
    };
    assert_eq!(answer_at(0, node.password, 1500).unwrap(), "a");
    for (place, password) in [(0, None), (0, Some(Password::default())), (1, node.password), (2, None)] {
        assert_eq!(answer_at(place, password, 25), None);
    }
}

#[test]
fn a_node_joins_one_master_after_another_whatever_passwords_they_want() {
    let (cluster, _folder) = cluster_with_keys();
    let (mut node, mut passwords) = (Net::connect(&cluster, "b").unwrap(), Vec::new());
    for wants_passwords in [true, true, false] {
        let master = master(&cluster, wants_passwords);
        assert_eq!(join(&mut node, &cluster).unwrap(), "b");
        passwords.push(node.password);
        master.close(|| ());
    }
    assert!(passwords[0].is_some() && passwords[1].is_some() && passwords[0] != passwords[1]);
    assert!(passwords[2].is_none());
}

use serde_json::{Value, json};

use super::planted::*;

const NULL: Value = Value::Null;

/// The pairs as rank 0 sees them.
fn pairs(dump: &Dump) -> Vec<String> {
    let outcome = dump.sql("SELECT * FROM dump_matches WHERE rank = 0", &[]).exits(0);
    lines(&outcome, "node peer_rank peer_node communications_type payload_agrees")
}

#[test]
fn every_form_of_message_shares_one_queue_for_each_group_and_tag() {
    let dump = Dump::of([
        vec![
            dist("isend.0", &[t(1.0)], json!({ "dst": int(1), "group": group(&[0, 1, 2]) }), None),
            batch(0, &[0, 1, 2], &[("isend", 2.0, 1)]),
            dist("send.0", &[t(3.0), int(1), NULL, int(7)], json!({}), None),
            dist("send.1", &[], json!({ "tensor": t(4.0), "group": group(&[1, 0]), "group_dst": int(0) }), None),
            send(2, NAN, 1),
            send(3, 6.0, 1),
            batch(1, &[0, 2], &[("isend", 7.0, 2), ("irecv", 0.0, 2)]),
        ],
        vec![
            dist("recv.0", &[NULL, int(0), group(&[1, 0])], json!({}), Some(t(4.0))),
            dist("irecv.0", &[NULL], json!({ "tag": int(7), "src": int(0) }), Some(t(3.0))),
            recv(1, 1.0, 0),
            recv(2, 2.0, 0),
            recv(3, NAN, 0),
            recv(4, 6.5, 0),
        ],
        vec![batch(0, &[0, 2], &[("irecv", 0.0, 0), ("isend", 8.0, 0)])],
    ]);
    let expected = [
        "isend.0 1 recv.1 send true",
        "batch_isend_irecv.0 1 recv.2 send true",
        "send.0 1 irecv.0 send true",
        "send.1 1 recv.0 send true",
        "send.2 1 recv.3 send true",
        "send.3 1 recv.4 send false",
        "batch_isend_irecv.1 2 batch_isend_irecv.0 send_receive null",
    ];
    assert_eq!(pairs(&dump), expected);
    dump.run("dump-matches", &["--fail-on-finding"]).exits(1);
}

#[test]
fn a_receive_from_any_rank_takes_the_message_with_its_payload() {
    let from_any = |index: usize, data| dist(&format!("recv.{index}"), &[NULL], json!({}), Some(t(data)));
    let dump = Dump::of([
        vec![from_any(0, 3.0), from_any(1, 1.0), recv(2, 2.0, 1)],
        vec![send(0, 1.0, 0), send(1, 2.0, 0)],
        vec![send(0, 3.0, 0)],
    ]);
    assert_eq!(
        pairs(&dump),
        ["recv.0 2 send.0 receive true", "recv.1 1 send.0 receive true", "recv.2 1 send.1 receive true"]
    );
}

#[test]
fn the_dumpers_faults_neither_move_a_pair_nor_accuse_it() {
    let mut early_key = dist("isend.0", &[t(3.0), int(1)], json!({}), None);
    early_key.record = json!({ "output": early_key.record["output"], "input_args": early_key.record["input_args"] });
    let mut overwritten = dist("irecv.0", &[NULL, int(0)], json!({}), None);
    overwritten.record["output"] = json!([t(NAN), int(0), NULL, int(0), NULL]);
    let never_called = Node { record: json!({ "output": [t(NAN), int(0)] }), ..dist("irecv.1", &[], json!({}), None) };
    let dump = Dump::of([
        vec![send(0, 1.0, 1), early_key, send(1, 2.0, 1)],
        vec![overwritten, never_called, recv(0, 2.0, 0), recv(1, 3.0, 0)],
    ]);
    assert_eq!(pairs(&dump), ["send.0 1 irecv.0 send null", "isend.0 1 recv.1 send true", "send.1 1 recv.0 send true"]);
    assert_eq!(dump.run("nan-origin", &[]).exits(0).json(), json!([]));
}

#[test]
fn collectives_pair_the_root_with_each_member_and_others_all_round() {
    let calls = |rank: i64| {
        let own = 1.0 + rank as f64;
        let pieces = json!([t(1.0), t(2.0), t(3.0)]);
        let mut gather = dist("gather.0", &[t(own), NULL, int(0)], json!({}), None);
        gather.record["output"][1] = if rank == 0 { json!([t(1.0), t(2.0), t(9.0)]) } else { NULL };
        let world = [json!({}), json!({ "group": null }), json!({ "group": group(&[0, 1, 2]) })];
        let subgroup = if rank == 1 { int(-100) } else { group(&[0, 2]) };
        let gathered = if rank == 0 { "_all_gather_base.0" } else { "all_gather_into_tensor.0" };
        vec![
            dist("broadcast.0", &[t(own)], json!({ "src": int(1) }), Some(t(2.0))),
            dist("scatter.0", &[NULL, if rank == 0 { pieces } else { NULL }], json!({}), Some(t(own))),
            gather,
            dist("reduce.0", &[t(own)], json!({ "group": subgroup, "group_dst": int(1) }), None),
            dist(gathered, &[NULL, t(own)], world[rank as usize].clone(), Some(t(3.0))),
        ]
    };
    let dump = Dump::of([calls(0), calls(1), calls(2)]);
    let expected = [
        "broadcast.0 1 broadcast.0 receive true",
        "scatter.0 1 scatter.0 send true",
        "scatter.0 2 scatter.0 send true",
        "gather.0 1 gather.0 receive true",
        "gather.0 2 gather.0 receive false",
        "reduce.0 2 reduce.0 send null",
        "_all_gather_base.0 1 all_gather_into_tensor.0 send_receive true",
        "_all_gather_base.0 2 all_gather_into_tensor.0 send_receive true",
    ];
    assert_eq!(pairs(&dump), expected);
    assert_eq!(dump.run("dump-unmatched", &[]).exits(0).json(), json!([]));
}

#[test]
fn mindspore_calls_match_under_both_prefixes() {
    let calls = || {
        let named_group = json!({ "group": { "type": "str", "value": "hccl_world_group" } });
        let mint = Node { name: "MintDistributed.all_reduce.0.forward".into(), ..all_reduce(0, 1.0, 2.0) };
        vec![mint, dist("all_gather_into_tensor.0", &[t(1.0)], named_group, Some(t(1.0)))]
    };
    let expected = [
        "Mintall_reduce.0 1 Mintall_reduce.0 send_receive true",
        "all_gather_into_tensor.0 1 all_gather_into_tensor.0 send_receive true",
    ];
    assert_eq!(pairs(&Dump::of([calls(), calls()])), expected);
}

#[test]
fn each_unmatched_call_has_its_reason() {
    let in_pair =
        |index: usize| dist(&format!("all_reduce.{index}"), &[t(1.0)], json!({ "group": group(&[0, 1]) }), None);
    let dump = Dump::of([
        vec![
            in_pair(0),
            send(0, 1.0, 1),
            send(1, 1.0, 1),
            send(2, 1.0, 3),
            all_reduce(1, 1.0, 2.0),
            all_reduce(2, 1.0, 2.0),
        ],
        vec![in_pair(0), recv(0, 1.0, 0), all_reduce(1, 1.0, 2.0), all_reduce(2, 1.0, 2.0)],
        vec![recv(0, 1.0, 1), all_reduce(0, 1.0, 2.0)],
    ]);
    let expected = [
        "0 send.1 different count [1] 2 1",
        "0 send.2 peer not dumped [3] 1 null",
        "0 all_reduce.2 different count [2] 2 1",
        "1 all_reduce.2 different count [2] 2 1",
        "2 recv.0 no partner [1] 1 0",
    ];
    assert_eq!(
        lines(&dump.run("dump-unmatched", &[]).exits(0), "rank node reason missing_ranks calls peer_calls"),
        expected
    );
}

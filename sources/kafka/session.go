package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"weblog-agent/internal/component"
	"weblog-agent/internal/kafka"
)

const (
	// tick is the longest that the loop waits for records before it looks after other things.
	tick = 500 * time.Millisecond
	// bearFor is how long the sound partitions are read on after an error, before all is tried afresh.
	bearFor = 10 * time.Second
	// pace spaces the polls of a source that keeps up. Otherwise each record would cost an fsync, and the cluster a commit.
	pace = 100 * time.Millisecond
)

// owned is a partition that the group has given to this agent.
type owned struct {
	*position
	pending   []*kgo.Record // fetched, and not yet stored
	committed int64         // the group's offset
	claimed   bool          // that offset has the tag of this log
	until     int64         // where a single run stops
	drained   bool          // no record is left to fetch before that
}

// session is one client's membership of the group.
type session struct {
	*run
	client *kafka.Client
	sizer  fetchSizer

	turns    turns // guards the rest, and run
	owned    map[partitionKey]*owned
	assigned map[string][]int32 // nil outside a generation of the group
	sharing  bool               // other members have partitions too
	topics   kadm.TopicDetails
	lookedAt time.Time
	pollAt   time.Time // the earliest for the next
	failure  error
	failedAt time.Time
	closing  bool
}

var errFinished = errors.New("all that was there at the start has been read")

func (r *run) session(ctx context.Context) error {
	s := &session{run: r, owned: map[partitionKey]*owned{}}
	err := s.join(ctx)
	for err == nil && ctx.Err() == nil {
		err = s.turns.take(ctx, s.step)
	}
	if s.client == nil {
		return err
	}
	if s.leave(r.in.Grace, errors.Is(err, errFinished)); errors.Is(err, errFinished) {
		return nil
	}
	return s.explain(err)
}

func (s *session) join(ctx context.Context) (err error) {
	defer s.turns.interrupt()()
	// A client that is in a group starts to join at once, so another goes ahead of it.
	if s.client, err = s.cluster.Connect(ctx); err != nil {
		return err
	}
	if err = s.look(ctx); err == nil && s.firstEnds == nil {
		err = s.noteEnds(ctx)
	}
	if err == nil {
		err = s.leaveOutdatedPlace(ctx)
	}
	if err != nil {
		return err
	}
	options := []kgo.Opt{
		kgo.ConsumerGroup(s.Group), kgo.InstanceID(s.in.Identity), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(s.SessionTimeout.Duration), kgo.HeartbeatInterval(min(s.SessionTimeout.Duration/4, time.Second)),
		// Eager, because a static member killed amid a cooperative rebalance leaves partitions to no one. Flume knows range.
		kgo.Balancers(kgo.StickyBalancer(), kgo.RangeBalancer()),
		kgo.OnPartitionsAssigned(s.onAssigned), kgo.AdjustFetchOffsetsFn(s.resume), kgo.OnPartitionsRevoked(s.onRevoked), kgo.OnPartitionsLost(s.onLost),
		// A transaction's marker takes an offset, which must be committed for the lag to reach 0.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(2 * tick), kgo.FetchMaxBytes(minFetch), kgo.FetchMaxPartitionBytes(minFetch), kgo.WithHooks(&s.sizer), kgo.WithPools(&s.sizer),
	}
	if s.pattern != nil {
		options = append(options, kgo.ConsumeRegex(), kgo.ConsumeTopics(s.pattern.String()))
	} else {
		options = append(options, kgo.ConsumeTopics(s.Topics...))
	}
	client, err := s.cluster.Connect(ctx, options...)
	if err != nil {
		return err
	}
	s.client.Close()
	s.client, s.sizer.limit = client, client.UpdateFetchMaxBytes
	return nil
}

// leaveOutdatedPlace gives up a place in the group that was taken for other topics. A member
// that returns to its place is handed its old partitions, whatever it now asks for.
func (s *session) leaveOutdatedPlace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.Patience)
	defer cancel()
	members, err := s.members(ctx)
	if err != nil {
		return err
	}
	for _, member := range members {
		old, ok := member.Join.AsConsumer()
		if !ok || s.isOther(member) {
			continue
		}
		dropped := slices.ContainsFunc(old.Topics, func(topic string) bool { return !s.Reads(topic) })
		added := slices.ContainsFunc(s.topics.Names(), func(topic string) bool { return !slices.Contains(old.Topics, topic) })
		if dropped || added {
			return s.giveUpPlace(ctx)
		}
	}
	return nil
}

// members gives none for a group that does not exist yet.
func (s *session) members(ctx context.Context) ([]kadm.DescribedGroupMember, error) {
	groups, err := s.client.Admin.DescribeGroups(ctx, s.Group)
	if err = cmp.Or(err, groups[s.Group].Err); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("cannot look up group %s: %w", s.Group, err)
	}
	return groups[s.Group].Members, nil
}

func (s *session) isOther(member kadm.DescribedGroupMember) bool {
	return member.InstanceID == nil || *member.InstanceID != s.in.Identity
}

func (s *session) giveUpPlace(ctx context.Context) error {
	_, err := s.client.Admin.LeaveGroup(ctx, kadm.LeaveGroup(s.Group).InstanceIDs(s.in.Identity))
	return err
}

// leave keeps the agent's place in the group for a restart, unless it has finished.
func (s *session) leave(ctx context.Context, finished bool) {
	done := s.turns.interrupt()
	s.closing = true
	s.handOver(ctx)
	done()
	if finished {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = s.client.LeaveGroupContext(ctx) // ends the heartbeats
		_ = s.giveUpPlace(ctx)              // or else it is free after session_timeout
	}
	s.client.Close()
}

func (s *session) onAssigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	defer s.turns.interrupt()()
	s.assigned = map[string][]int32{}
	count := 0
	for topic, numbers := range partitions {
		s.assigned[topic], count = numbers, count+len(numbers)
	}
	if s.sizer.setPartitions(count); count > 0 {
		s.status.Clear("idle")
	} else if len(s.topics) > 0 {
		s.status.Notef("idle", "group %s has given this agent no partitions; other members have them all", s.Group)
	}
}

func (s *session) onRevoked(context.Context, *kgo.Client, map[string][]int32) {
	defer s.turns.interrupt()()
	s.handOver(s.in.Grace)
}

func (s *session) onLost(context.Context, *kgo.Client, map[string][]int32) {
	defer s.turns.interrupt()()
	s.dropPartitions()
}

func (s *session) dropPartitions() {
	clear(s.owned)
	s.assigned = nil
}

// step stores nothing until the group knows of all that was stored before. So when
// another agent takes over after a crash, at most one batch of a partition repeats.
func (s *session) step(ctx context.Context) error {
	if time.Since(s.lookedAt) >= lookEvery {
		if err := s.look(ctx); errors.Is(err, errRejoin) {
			return err
		} else if err != nil && ctx.Err() == nil {
			s.fail(err)
		} else if s.failure == nil {
			s.status.Clear(component.RunKey)
		}
	}
	if s.failure != nil && (s.in.Once || time.Since(s.failedAt) >= bearFor) {
		return s.failure
	}
	if err := s.commit(ctx); err != nil {
		if kafkaErr, ok := errors.AsType[*kerr.Error](err); ctx.Err() == nil && (!ok || !rebalancing[kafkaErr]) {
			s.fail(fmt.Errorf("cannot commit offsets to group %s: %w", s.Group, err))
		}
		pause(ctx)
		return nil
	}
	if stored, err := s.store(ctx); stored || err != nil {
		return err
	}
	if s.in.Once && s.finished(ctx) {
		return errFinished
	}
	return s.poll(ctx)
}

var rebalancing = map[*kerr.Error]bool{kerr.RebalanceInProgress: true, kerr.IllegalGeneration: true, kerr.UnknownMemberID: true}

func (s *session) fail(err error) {
	if s.failure == nil {
		s.failure, s.failedAt, s.reported = err, time.Now(), s.explain(err)
		s.status.Failf(component.RunKey, "%v", s.reported)
	}
}

func (s *session) explain(err error) error {
	var hint string
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		hint = "another agent is in the group under this one's name, so its data_dir is a copy of this one's. Give the copy an empty data_dir"
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		hint = fmt.Sprintf("the login needs Read on group %s; group chooses another", s.Group)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		hint = "the login needs Read on the topic"
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		hint = fmt.Sprintf("group %s has members of another kind. Stop them, or choose another group", s.Group)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		hint = "session_timeout is outside the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms"
	default:
		return s.client.Explain(err)
	}
	return s.client.Explain(fmt.Errorf("%s: %w", hint, err))
}

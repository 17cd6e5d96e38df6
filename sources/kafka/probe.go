package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weblog-agent/internal/kafka"
)

// Probe implements component.Prober. It does not join the group, which would take partitions from its members.
func (s *source) Probe(ctx context.Context) (string, error) {
	client, err := s.cluster.Connect(ctx)
	if err != nil {
		return "", err
	}
	defer client.Close()
	names, err := s.probeTopics(ctx, client)
	if err == nil {
		err = s.probeGroup(ctx, client)
	}
	return fmt.Sprintf("can read %s of %s, in group %s", strings.Join(names, ", "), s.cluster, s.Group), client.Explain(err)
}

func (s *source) probeTopics(ctx context.Context, client *kafka.Client) (names []string, err error) {
	topics, err := client.TopicsWithRights(ctx, s.Topics...)
	if err != nil {
		return nil, fmt.Errorf("cannot look up the topics: %w", err)
	}
	for _, t := range topics.Sorted() {
		if !s.subscribes(t) {
			continue
		}
		if errors.Is(t.Err, kerr.UnknownTopicOrPartition) {
			return nil, fmt.Errorf("there is no topic %s", t.Topic)
		}
		if err := kafka.CheckRights(t, kadm.OpRead); err != nil {
			return nil, err
		}
		names = append(names, t.Topic)
	}
	if names == nil {
		return nil, fmt.Errorf("the login sees no topic whose whole name matches %s", s.TopicPattern)
	}
	return names, nil
}

// probeGroup sends the heartbeat of a member that does not exist. A broker checks the right to the group before it notices.
func (s *source) probeGroup(ctx context.Context, client *kafka.Client) error {
	request := kmsg.HeartbeatRequest{Group: s.Group, MemberID: "weblog-agent-probe"}
	for ; ; pause(ctx) {
		response, err := request.RequestWith(ctx, client)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err == nil || errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		if !kerr.IsRetriable(err) || ctx.Err() != nil {
			return fmt.Errorf("group %s: %w", s.Group, err)
		}
	}
}

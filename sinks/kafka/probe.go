package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weblog-agent/internal/kafka"
)

// Probe implements component.Prober. It sends no record, and never asks for a producer id, which would fence a running agent.
func (s *sink) Probe(ctx context.Context) (string, error) {
	if err := s.connect(ctx, ""); err != nil {
		return "", err
	}
	p := s.producer
	p.transactional = s.Delivery == "exactly_once" // for explain
	s.pending = p.transactional
	found, err := p.probeTopic(ctx)
	if err == nil && p.transactional {
		found, err = found+"; may use transactions", p.probeTransactions(ctx)
	}
	return found, s.explain(err)
}

func (p *producer) probeTopic(ctx context.Context) (string, error) {
	if len(p.topic.Fields()) > 0 {
		_, err := p.client.Admin.BrokerMetadata(ctx)
		return fmt.Sprintf("%s answers; the topics depend on the events, and are not tried", p.cluster), err
	}
	name, rights := p.topic.Example(time.Now()), []kadm.ACLOperation{kadm.OpWrite}
	if p.transactional {
		rights = append(rights, kadm.OpRead)
	}
	topics, err := p.client.TopicsWithRights(ctx, name)
	if err != nil {
		return "", fmt.Errorf("topic %s: %w", name, err)
	}
	if errors.Is(topics[name].Err, kerr.UnknownTopicOrPartition) {
		if !p.createsTopics(ctx) {
			return "", p.noTopic(name)
		}
		return fmt.Sprintf("%s has no topic %s yet, and is set to create it", p.cluster, name), nil
	}
	if err = kafka.CheckRights(topics[name], rights...); err == nil {
		_, err = p.describe(ctx, name, time.Now())
	}
	return fmt.Sprintf("can write to topic %s of %s", name, p.cluster), err
}

// createsTopics is false too if the login may not see the setting.
func (p *producer) createsTopics(ctx context.Context) bool {
	meta, err := p.client.Admin.BrokerMetadata(ctx)
	if err != nil || len(meta.Brokers) == 0 {
		return false
	}
	described, _ := p.client.Admin.DescribeBrokerConfigs(ctx, meta.Brokers[0].NodeID) // empty after an error
	return len(described) > 0 && slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool {
		return c.Key == "auto.create.topics.enable" && c.MaybeValue() == "true"
	})
}

// probeTransactions adds a group to a transaction that does not exist. A broker checks the rights to both before it notices.
func (p *producer) probeTransactions(ctx context.Context) error {
	id := p.IDPrefix + "-" + randomName()
	err := p.addGroupAs(ctx, kmsg.AddOffsetsToTxnRequest{TransactionalID: id, Group: id})
	if errors.Is(err, kerr.InvalidProducerIDMapping) {
		return nil
	}
	return err
}

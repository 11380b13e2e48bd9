// Plans a fleet, streams a solve's progress, and reads a field error. Usage: go run ./example [HOST:PORT]
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/local"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "fleetplan/gen/fleetplan/v1"
)

func main() {
	address := "127.0.0.1:50051"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	if err := run(address); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	conn, err := grpc.Dial(address,
		grpc.WithTransportCredentials(local.NewCredentials()),
		// Without pings, a call on a connection that has gone silent would wait for its whole timeout.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second, Timeout: 20 * time.Second}),
		// A large plan passes the default of 4 MiB.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)),
	)
	if err != nil {
		return err
	}
	defer conn.Close()
	planner := pb.NewPlannerServiceClient(conn)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if token := os.Getenv("FLEETPLAN_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}

	problem := &pb.Problem{
		Horizon: &pb.Horizon{Start: "2027-Q1", Periods: proto.Int32(6)},
		Sites: []*pb.Site{{
			Id:                     "hall",
			ItPowerKw:              []float64{1000},
			LiquidCooling:          proto.Bool(true),
			ElectricityPricePerKwh: []float64{0.09},
		}},
		CloudOffers: []*pb.CloudOffer{{Id: "cloud", System: "b200", PricePerGpuHour: []float64{8.1}}},
		Workloads: []*pb.Workload{{
			Id:               "chat",
			Demand:           []float64{600e3, 800e3, 1000e3, 1200e3, 1400e3, 1600e3},
			ThroughputPerGpu: map[string]float64{"h200": 1400, "b200": 3900, "gb200": 5200, "gb300": 5700},
		}},
	}

	answer, err := planner.PlanFleet(ctx, &pb.PlanFleetRequest{Problem: problem})
	if err != nil {
		return err
	}
	for _, order := range answer.GetPlan().GetOrders() {
		fmt.Printf("order: %d x %s in %s\n", order.GetUnits(), order.GetSystem(), order.GetOrderPeriod())
	}
	fmt.Printf("cost: %.2f\n", answer.GetPlan().GetSummary().GetNpvCost())

	stream, err := planner.StreamPlan(ctx, &pb.StreamPlanRequest{Problem: problem})
	if err != nil {
		return err
	}
	for {
		update, err := stream.Recv()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		if progress := update.GetProgress(); progress != nil && progress.RelativeGap != nil {
			fmt.Printf("gap: %.4f\n", progress.GetRelativeGap())
		} else if plan := update.GetPlan(); plan != nil {
			fmt.Printf("streamed cost: %.2f\n", plan.GetSummary().GetNpvCost())
		}
	}

	problem.Sites[0].ItPowerKw = []float64{-1}
	_, err = planner.PlanFleet(ctx, &pb.PlanFleetRequest{Problem: problem})
	if status.Code(err) != codes.InvalidArgument {
		return fmt.Errorf("expected a refusal, got: %v", err)
	}
	for _, detail := range status.Convert(err).Details() {
		if bad, ok := detail.(*errdetails.BadRequest); ok {
			for _, violation := range bad.GetFieldViolations() {
				fmt.Printf("refused: %s: %s\n", violation.GetField(), violation.GetDescription())
			}
		}
	}
	return nil
}

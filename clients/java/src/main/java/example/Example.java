package example;

import com.google.protobuf.Any;
import com.google.rpc.BadRequest;
import fleetplan.v1.CloudOffer;
import fleetplan.v1.Horizon;
import fleetplan.v1.Order;
import fleetplan.v1.Plan;
import fleetplan.v1.PlanFleetRequest;
import fleetplan.v1.PlannerServiceGrpc;
import fleetplan.v1.PlannerServiceGrpc.PlannerServiceBlockingStub;
import fleetplan.v1.Problem;
import fleetplan.v1.Site;
import fleetplan.v1.StreamPlanRequest;
import fleetplan.v1.Workload;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.MetadataUtils;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Plans a fleet, streams a solve's progress, and reads a field error. Its one argument is HOST:PORT. */
public final class Example {
  public static void main(String[] args) throws Exception {
    String address = args.length > 0 ? args[0] : "127.0.0.1:50051";
    Metadata headers = new Metadata();
    String token = System.getenv("FLEETPLAN_TOKEN");
    if (token != null) {
      headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    }
    ManagedChannel channel =
        ManagedChannelBuilder.forTarget("dns:///" + address)
            .usePlaintext()
            // Without pings, a call on a connection that has gone silent would wait for its whole deadline.
            .keepAliveTime(20, TimeUnit.SECONDS)
            .keepAliveTimeout(20, TimeUnit.SECONDS)
            // A large plan passes the default of 4 MiB.
            .maxInboundMessageSize(1 << 30)
            .build();
    try {
      run(
          PlannerServiceGrpc.newBlockingStub(channel)
              .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
              .withDeadlineAfter(1, TimeUnit.MINUTES));
    } finally {
      channel.shutdownNow();
    }
  }

  private static void run(PlannerServiceBlockingStub planner) throws Exception {
    Problem.Builder problem =
        Problem.newBuilder()
            .setHorizon(Horizon.newBuilder().setStart("2027-Q1").setPeriods(6))
            .addSites(
                Site.newBuilder()
                    .setId("hall")
                    .addItPowerKw(1000)
                    .setLiquidCooling(true)
                    .addElectricityPricePerKwh(0.09))
            .addCloudOffers(CloudOffer.newBuilder().setId("cloud").setSystem("b200").addPricePerGpuHour(8.1))
            .addWorkloads(
                Workload.newBuilder()
                    .setId("chat")
                    .addAllDemand(List.of(600e3, 800e3, 1000e3, 1200e3, 1400e3, 1600e3))
                    .putAllThroughputPerGpu(
                        Map.of("h200", 1400.0, "b200", 3900.0, "gb200", 5200.0, "gb300", 5700.0)));

    Plan plan = planner.planFleet(PlanFleetRequest.newBuilder().setProblem(problem).build()).getPlan();
    for (Order order : plan.getOrdersList()) {
      print("order: %d x %s in %s", order.getUnits(), order.getSystem(), order.getOrderPeriod());
    }
    print("cost: %.2f", plan.getSummary().getNpvCost());

    planner
        .streamPlan(StreamPlanRequest.newBuilder().setProblem(problem).build())
        .forEachRemaining(
            update -> {
              if (update.getProgress().hasRelativeGap()) {
                print("gap: %.4f", update.getProgress().getRelativeGap());
              } else if (update.hasPlan()) {
                print("streamed cost: %.2f", update.getPlan().getSummary().getNpvCost());
              }
            });

    problem.getSitesBuilder(0).setItPowerKw(0, -1);
    try {
      planner.planFleet(PlanFleetRequest.newBuilder().setProblem(problem).build());
    } catch (StatusRuntimeException error) {
      if (error.getStatus().getCode() != Status.Code.INVALID_ARGUMENT) {
        throw error;
      }
      for (Any detail : StatusProto.fromThrowable(error).getDetailsList()) {
        if (detail.is(BadRequest.class)) {
          for (var violation : detail.unpack(BadRequest.class).getFieldViolationsList()) {
            print("refused: %s: %s", violation.getField(), violation.getDescription());
          }
        }
      }
    }
  }

  private static void print(String format, Object... values) {
    System.out.println(String.format(Locale.ROOT, format, values));
  }
}

import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Properties;

/** Prints the value of each of Debezium's events on a line, as a file sink does, until its input ends. The arguments are settings. */
public class Capture {
    public static void main(String[] args) throws Exception {
        Properties settings = new Properties();
        for (String arg : args) {
            String[] setting = arg.split("=", 2);
            settings.setProperty(setting[0], setting[1]);
        }
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        Runnable engine = DebeziumEngine.create(Json.class)
                .using(settings)
                .using((success, message, error) -> {
                    System.err.println(message + " " + error);
                    Runtime.getRuntime().halt(1);
                })
                .notifying(event -> out.println(event.value()))
                .build();
        new Thread(engine).start();
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }
}

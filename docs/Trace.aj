import java.io.*;
import java.util.*;
import org.aspectj.lang.JoinPoint;

/** Writes each call that the woven code makes on the chosen classes to calls.csv, for rule-triage. */
public aspect Trace {
    // The classes to record: change both lines.
    pointcut made(): call(java.util.zip.*.new(..));
    pointcut used(): call(!static * *(..)) && target(java.util.zip.ZipOutputStream);

    private final Map<Object, Integer> numbers = new IdentityHashMap<>();
    private final PrintStream out = open();

    after() returning(Object made): made() && !within(Trace) {
        write(made, "<init>", "void", thisJoinPointStaticPart);
    }

    after(Object object) returning(Object result): used() && target(object) && !within(Trace) {
        String said = result instanceof Boolean ? result.toString() : result == null ? "null" : "value";
        write(object, thisJoinPointStaticPart.getSignature().getName(), said, thisJoinPointStaticPart);
    }

    after(Object object) throwing: used() && target(object) && !within(Trace) {
        write(object, thisJoinPointStaticPart.getSignature().getName(), "throw", thisJoinPointStaticPart);
    }

    private synchronized void write(Object object, String method, String result, JoinPoint.StaticPart at) {
        numbers.putIfAbsent(object, numbers.size());
        out.printf("run,%s.%s,%d,%d,%s,%s%n", object.getClass().getSimpleName(), method, numbers.get(object),
                Thread.currentThread().getId(), at.getSourceLocation(), result);
    }

    private static PrintStream open() {
        try {
            PrintStream out = new PrintStream(new FileOutputStream("calls.csv"));
            out.println("trace,event,object,thread,site,result");
            return out;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}

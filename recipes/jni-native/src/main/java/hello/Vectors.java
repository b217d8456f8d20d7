package hello;

/** Arithmetic that is done in libvectors.so. */
public final class Vectors {
    static {
        System.loadLibrary("vectors");
    }

    private Vectors() {}

    public static native double dot(double[] left, double[] right);
}

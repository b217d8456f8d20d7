package hello;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.Test;

public class VectorsTest {
    @Test
    public void multiplies() {
        assertEquals(11, Vectors.dot(new double[] {1, 2}, new double[] {3, 4}), 0);
    }

    @Test
    public void refusesDifferentLengths() {
        Exception refusal = assertThrows(
                IllegalArgumentException.class, () -> Vectors.dot(new double[1], new double[2]));
        assertEquals("the lengths differ", refusal.getMessage());
    }

    @Test
    public void loadsNoPython() throws Exception {
        Vectors.dot(new double[0], new double[0]);
        String mapped = Files.readString(Path.of("/proc/self/maps"));
        assertTrue(mapped.contains("libvectors.so"));
        assertFalse(mapped.contains("libpython"));
    }
}
